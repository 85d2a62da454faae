# The metric_relabel_configs for the job that scrapes the gateways' proxies. A module cannot give its counters labels, so
# these take them from the names: statute_filter_decisions__<outcome>__<kind>__<namespace>__<policy>__<limit>.
- {source_labels: [__name__], regex: "statute_filter_decisions__(.*)__.*__.*__.*__.*", target_label: outcome}
- {source_labels: [__name__], regex: "statute_filter_decisions__.*__(.*)__.*__.*__.*", target_label: kind}
- {source_labels: [__name__], regex: "statute_filter_decisions__.*__.*__(.*)__.*__.*", target_label: policy_namespace}
- {source_labels: [__name__], regex: "statute_filter_decisions__.*__.*__.*__(.*)__.*", target_label: policy}
- {source_labels: [__name__], regex: "statute_filter_decisions__.*__.*__.*__.*__(.*)", target_label: limit}
- {source_labels: [__name__], regex: "statute_filter_decisions__.*", target_label: __name__, replacement: statute_filter_decisions_total}
