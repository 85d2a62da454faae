{{ include "statute.controller" . }}
