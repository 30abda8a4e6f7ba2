package helm

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A template can loop for ever, fill the memory or overflow the stack, and Go can stop none of that within
// a process. So this program runs itself for each render.
const (
	childVariable = "CALICO_GITOPS_RENDER_CHART=1"

	timeLimit   = 20 * time.Second
	memoryLimit = 384 << 20
	stackLimit  = 64 << 20
)

func init() {
	for _, variable := range os.Environ() {
		if variable == childVariable {
			serve()
		}
	}
}

// serve renders the release on standard input, and exits.
func serve() {
	debug.SetMaxStack(stackLimit)
	debug.SetMemoryLimit(memoryLimit / 2)
	go exitPastLimits()
	var release Release
	if gob.NewDecoder(os.Stdin).Decode(&release) != nil || gob.NewEncoder(os.Stdout).Encode(render(release)) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// exitPastLimits minds the time too, in case the parent is killed.
func exitPastLimits() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for end := time.Now().Add(timeLimit); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > memoryLimit {
			break
		}
	}
	os.Exit(1)
}

func renderInChild(request io.Reader) (r result, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stdin = []string{childVariable, "TZ=UTC"}, request
	answer, err := child.Output()
	switch {
	case err == nil:
		return r, gob.NewDecoder(bytes.NewReader(answer)).Decode(&r)
	case ctx.Err() != nil:
		return r, fmt.Errorf("takes more than %s to render", timeLimit)
	case child.ProcessState == nil:
		return r, fmt.Errorf("start the render: %w", err)
	}
	return r, fmt.Errorf("needs more than %d MiB to render", memoryLimit>>20)
}
