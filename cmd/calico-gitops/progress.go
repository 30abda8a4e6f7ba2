package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progress counts finished work on a terminal, once a command has run for a while.
// It is safe for concurrent use.
type progress struct {
	out   io.Writer
	label string

	mu    sync.Mutex
	next  time.Time
	shown bool
}

func newProgress(w io.Writer, label string) *progress {
	if !isTerminal(w) {
		w = io.Discard
	}
	return &progress{out: w, label: label, next: time.Now().Add(500 * time.Millisecond)}
}

func (p *progress) report(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.After(p.next) {
		fmt.Fprintf(p.out, "\r%s %d/%d", p.label, done, total)
		p.next, p.shown = now.Add(100*time.Millisecond), true
	}
}

// clear erases the line, before other output.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.shown = false
	}
}
