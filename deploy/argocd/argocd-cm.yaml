# Made by scripts/generate. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.kuadrant.io_AuthPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
  resource.customizations.health.kuadrant.io_DNSPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
  resource.customizations.health.extensions.kuadrant.io_OIDCPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
  resource.customizations.health.extensions.kuadrant.io_PlanPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
  resource.customizations.health.kuadrant.io_RateLimitPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
  resource.customizations.health.kuadrant.io_TLSPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
  resource.customizations.health.kuadrant.io_TokenRateLimitPolicy: |
    -- Argo CD's health check for every Statute policy kind. It needs none of the libraries that Argo CD leaves closed.
    local healthOf = {
      ActiveProtect = "Healthy",
      ActiveMonitor = "Healthy",
      -- These end without an edit to the policy, once a backend confirms or a missing object appears.
      Pending = "Progressing",
      Scheduled = "Progressing",
      Unscheduled = "Progressing",
      Overridden = "Degraded",
      Rejected = "Degraded",
    }

    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the controller to judge this generation" }
    end

    -- A policy that is not accepted has no Programmed condition.
    local message = status.phase
    for _, condition in ipairs(status.conditions or {}) do
      local explains = condition.type == "Programmed" or (condition.type == "Accepted" and condition.status == "False")
      if explains and (condition.message or "") ~= "" then
        message = status.phase .. ": " .. condition.message
      end
    end

    -- A default that only narrower policies have replaced is not Stalled, and is doing its job.
    local function isDefault(strategy)
      return strategy == "Atomic defaults" or strategy == "Patch defaults"
    end
    local isReplaced = status.phase == "Overridden" and isDefault(status.mergeStrategy)
    for _, condition in ipairs(status.conditions or {}) do
      isReplaced = isReplaced and condition.type ~= "Stalled"
    end
    for _, rival in ipairs(status.overriddenBy or {}) do
      isReplaced = isReplaced and isDefault(rival.strategy)
    end

    return { status = isReplaced and "Healthy" or healthOf[status.phase] or "Unknown", message = message }
