// Package presets runs each preset's sample with its real agent, on local JVMs, through the shipped helper and launcher.
package presets
