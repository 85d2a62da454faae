/* Keeps each body of code together that a controller may never run. Linux maps a program 64 KiB at a time, so such code
   would otherwise be resident because of its neighbours. The image and `just bench` are linked with this, and with v0
   symbols, which name a generic function's type arguments. They also pack the relocations, which every start reads whole. */
SECTIONS {
  .text.rare : {
    /* The crd subcommand */
    *(.text.*8schemars* .text.*12serde_saphyr3ser*)
    /* An object that cannot be decoded */
    *(.text.*19serde_path_to_error*)
    /* Exporting spans */
    *(.text.*opentelemetry* .text.*5tonic* .text.*5prost*)
    /* A backtrace */
    *(.text.*5gimli* .text.*9addr2line* .text.*14rustc_demangle* .text.*12backtrace_rs*)
    /* A kubeconfig, which a pod does not have */
    *(.text.*13jsonpath_rust* .text.*4pest* .text.*17annotate_snippets*)
    *(.text.*12serde_saphyr* .text.*13granit_parser*)
    /* Policies with CEL, and regular expressions */
    *(.text.*10antlr4rust* .text.*_3cel*)
    *(.text.*14regex_automata* .text.*12regex_syntax* .text.*12aho_corasick*)
  }
} INSERT AFTER .text;
