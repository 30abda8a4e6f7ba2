package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// newLogger logs JSON to standard error. Debug stops short of the levels at
// which client-go prints request bodies, and with them Secrets.
func newLogger(name string) (logr.Logger, error) {
	level, ok := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "error": slog.LevelError}[name]
	if !ok {
		return logr.Logger{}, fmt.Errorf("--log-level: %q is not a level; use debug, info or error", name)
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return logger, nil
}
