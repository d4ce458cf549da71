package reason

// The commands for an incident: jcmd, profile, heapdump, crashes and cp.
var (
	NotHotSpot = declare("NotHotSpot",
		"remora jcmd, profile and heapdump work only on HotSpot.",
		"On OpenJ9, use that runtime's own jcmd.")
	CommandFailed = declare("CommandFailed",
		"The JVM does not know a diagnostic command, does not take its arguments, or could not carry it out.",
		"To see the commands, give help as the command, and for their arguments help COMMAND.")
	NoRoomForCommand = declare("NoRoomForCommand",
		"A full collection could get the container killed for its memory, or a heap dump could get the pod evicted for its storage.",
		"Choose another pod, or add --force to take that risk.")
	HeapDumpFailed = declare("HeapDumpFailed",
		"The JVM did not finish a heap dump.",
		"See that the JVM can write to /tmp, and that there is room.")
	PauseTooLong = declare("PauseTooLong",
		"A heap dump was stopped, because it paused the app for nearly as long as its liveness probe allows.",
		"The pause is shortest if /tmp has room for twice the dump. Otherwise use a faster connection, or add --force to risk a restart.")
	ContainerExited = declare("ContainerExited",
		"The container exited while a command was running in it.",
		"kubectl logs --previous shows its last output, and remora crashes lists its crash files.")
	NoFlightRecorder = declare("NoFlightRecorder",
		"The JVM has no Flight Recorder, or has it turned off.",
		"It needs Java 8u272 or later, with the module jdk.jfr. Without it, use --async-profiler, or compare a few thread dumps.")
	RecordingInMemory = declare("RecordingInMemory",
		"The app has a recording with disk=false, whose history a second recording would take from it.",
		"Stop that recording first, or save it with JFR.dump and fetch it with remora cp.")
	NoRoomToRecord = declare("NoRoomToRecord",
		"A recording would not fit the container's memory or storage.",
		"Profile another pod, or give this one more room. A thread dump needs none.")
	RecordingFailed = declare("RecordingFailed",
		"The JVM's Flight Recorder did not start or save the recording.",
		"See that the JVM can write to /tmp and to its java.io.tmpdir.")
	AsyncProfilerFailed = declare("AsyncProfilerFailed",
		"The JVM could not load, start or stop async-profiler.",
		"Without --async-profiler, Flight Recorder makes the profile.")
	CrashFilesOff = declare("CrashFilesOff",
		"The pod asks for crash files, and their JVM options cannot be added without the risk of losing one of the app's.",
		`Give JAVA_TOOL_OPTIONS a plain value in the container's spec: the one that the app has now, from valueFrom, envFrom or its image, or "" if it has none.`)
	CrashDumpOff = declare("CrashDumpOff",
		"The pod keeps a crash log, but no heap dump, since that could fill its storage and get it evicted.",
		"A heap dump needs a memory limit, a remora.dev/crash-files of twice that, and a higher ephemeral-storage limit or none.")
	CrashFilesKept = declare("CrashFilesKept",
		"A container that has a volume for crash files exited with an error.",
		"The files stay until the pod is deleted or has finished.")
	FileUnreadable = declare("FileUnreadable",
		"The path that remora cp was given is not a file or a directory that the container's user can read.",
		"Name a regular file or a directory, by its path in the container.")
)
