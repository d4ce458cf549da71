package operator

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var levels = map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
}

// setUpLog sends every library's log to out, as JSON lines.
func setUpLog(out io.Writer, name string) (logr.Logger, error) {
	level, ok := levels[strings.ToLower(name)]
	if !ok {
		return logr.Logger{}, fmt.Errorf("LOG_LEVEL (--log-level) is %q, which is not debug, info, warn or error", name)
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return logger, nil
}
