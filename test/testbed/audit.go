package testbed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const auditLog = "audit.log"

// auditPolicy records each request once: a watch when it opens, and any other when it is answered.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: ["system:apiserver", ` + systemUser + `]}
  - {level: Metadata, verbs: [watch], omitStages: [ResponseComplete]}
  - {level: Metadata}
`

// Request is one call of the API. Resource is the plural, and is empty for discovery.
type Request struct {
	Verb, URI                              string
	Resource, Subresource, Namespace, Name string
	// Code is the HTTP status of the answer.
	Code int
	Time time.Time
}

type auditEvent struct {
	Verb, RequestURI         string
	User                     struct{ Username string }
	ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus           struct{ Code int }
	RequestReceivedTimestamp time.Time
}

// Requests returns what a user has asked of the API server since Start or Reset, oldest answer first. It needs Options.Audit.
func (c *Cluster) Requests(user string) ([]Request, error) {
	if !c.options.Audit {
		return nil, errors.New("the cluster records no requests; start it with Options.Audit")
	}
	text, err := c.readAuditLog()
	if err != nil {
		return nil, err
	}
	var requests []Request
	for line := range bytes.Lines(text) {
		var e auditEvent
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if e.User.Username == user {
			requests = append(requests, Request{
				Verb: e.Verb, URI: e.RequestURI, Code: e.ResponseStatus.Code, Time: e.RequestReceivedTimestamp,
				Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource, Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
			})
		}
	}
	return requests, nil
}

func (c *Cluster) forgetRequests() error {
	if !c.options.Audit {
		return nil
	}
	text, err := c.readAuditLog()
	c.auditOffset.Add(int64(len(text)))
	return err
}

// readAuditLog returns the whole lines that were written since the last Reset.
func (c *Cluster) readAuditLog() ([]byte, error) {
	log, err := os.Open(c.path(auditLog))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := log.Seek(c.auditOffset.Load(), io.SeekStart); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(log)
	return text[:bytes.LastIndexByte(text, '\n')+1], err
}
