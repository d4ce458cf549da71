package reason

// Rollouts and restarts.
var (
	RollingOut = declare("RollingOut",
		"A revision is on its way to the workloads.",
		"remora rollout status shows each workload that it waits for.")
	RolloutPaused = declare("RolloutPaused",
		"The rollout takes no further step, because someone paused it or a workload has failed with the revision.",
		"Run remora rollout undo to return every workload, or remora rollout resume to go on.")
	RolloutUndone = declare("RolloutUndone",
		"The newest revision was marked as bad, and workloads get the one before.",
		"Change the JavaAgent's spec. To try the same revision again, set spec.agent.refresh to a new value.")
	RestartFailed = declare("RestartFailed",
		"A pod was evicted for an agent's sake, and its replacement is not ready, or not as it should be. No other pod of the workload is evicted for the same end.",
		"Run remora explain on the workload. To try again, set its remora.dev/resume annotation to a new value.")
	PodRestarted = declare("PodRestarted",
		"A pod was evicted, because the JavaAgent has rollout.restart: Evict.",
		"To keep a workload out of that, set remora.dev/restart=never on it.")
	PodsFailed = declare("PodsFailed",
		"Some pods of a target namespace cannot get the agent, or it failed in them.",
		"List them with remora status --state Failed.")
	MisplacedAnnotation = declare("MisplacedAnnotation",
		"An object has a label, or an annotation under another prefix, where a remora.dev annotation seems to be meant. It has no effect.",
		"Make it an annotation whose name starts with remora.dev/.")
)
