package reason

// Reasons in the conditions of a TracingInstance.
var (
	JaegerUnavailable = declare("JaegerUnavailable",
		"The TracingInstance's Jaeger is not running yet. Agents are not affected.",
		"If this lasts, describe Jaeger's Deployment and its pod.")
	CollectorSecretInvalid = declare("CollectorSecretInvalid",
		"A Secret that spec.external names is missing, or does not hold what its field needs.",
		"Create or correct the Secret in the TracingInstance's namespace.")
	SpansRefused = declare("SpansRefused",
		"The collector refuses the operator's spans, which are lost. Agents are not affected.",
		"Read the collector's log for the cause.")
	CollectorUnreachable = declare("CollectorUnreachable",
		"The collector does not take the operator's spans. They wait in a bounded queue, and agents are not affected.",
		"Check the collector, its credentials and any network policy; export resumes by itself.")
)
