package reason

// The commands for an incident: jcmd, profile and cp.
var (
	NotHotSpot = declare("NotHotSpot",
		"remora jcmd and remora profile work only on HotSpot.",
		"On OpenJ9, use that runtime's own jcmd.")
	CommandFailed = declare("CommandFailed",
		"The JVM does not know a diagnostic command, or does not take its arguments.",
		"The command help lists the JVM's commands, and help COMMAND their arguments.")
	NoFlightRecorder = declare("NoFlightRecorder",
		"The JVM has no Flight Recorder, or has it turned off.",
		"It needs Java 8u272 or later, with the module jdk.jfr. Without it, compare a few thread dumps.")
	RecordingInMemory = declare("RecordingInMemory",
		"The app has a recording with disk=false, whose history a second recording would take from it.",
		"Stop that recording first, or save it with JFR.dump and fetch it with remora cp.")
	NoRoomToRecord = declare("NoRoomToRecord",
		"A recording would not fit the container's memory or storage.",
		"Profile another pod, or give this one more room. A thread dump needs none.")
	RecordingFailed = declare("RecordingFailed",
		"The JVM's Flight Recorder did not start or save the recording.",
		"See that the JVM can write to /tmp and to its java.io.tmpdir.")
	FileUnreadable = declare("FileUnreadable",
		"The path that remora cp was given is not a file that the container's user can read.",
		"Name one regular file, by its path in the container.")
)
