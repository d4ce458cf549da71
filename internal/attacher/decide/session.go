package decide

import (
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

// Session is what a step asks of the helper. An attach still lacks the agent's files.
func (v Decider) Session(s Step) deliver.Session {
	message := wire.Request{
		Mode:    s.Mode,
		Agent:   settings.Agent{Name: v.Name(), MainClass: v.MainClass},
		PodInfo: deliver.PodInfo(v.Pod),
	}
	if target := v.Target(s.Container); target != nil {
		message.Agent = target.Settings
	}
	switch s.Mode {
	case wire.Attach:
		message.Secrets = v.Files(v.Request.TLS).Data
		if v.Injected(s.Container) || v.Status.State == podstatus.Mounted {
			message.JAR.Path = settings.JARPath(v.Name())
		}
	case wire.Refresh:
		message.Secrets = v.Files(v.hasTLS(s.Record)).Data
	}
	return deliver.Session{
		Pod: v.Pod, Container: s.Container, Request: message,
		Speculative: v.Request.Blanket(), MentionsJava: v.Facts.Container(s.Container).MentionsJava, NoEphemeral: v.noEphemeral() != "",
	}
}
