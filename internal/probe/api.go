package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

const writeTimeout = 5 * time.Second

// API reads and writes one node's NodeProbe. client-go would take several times the memory of all the rest.
type API struct {
	Client *http.Client
	// Server is a URL. TokenFile is read for each request, since the kubelet replaces it.
	Server, TokenFile string
	Namespace, Node   string
}

func (a API) send(ctx context.Context, method, suffix string, body []byte) (io.ReadCloser, error) {
	token, err := os.ReadFile(a.TokenFile)
	if err != nil {
		return nil, err
	}
	address := a.Server + "/apis/calico-gitops.io/v1alpha1/namespaces/" + a.Namespace + "/nodeprobes" + suffix
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", "application/json-patch+json")
	response, err := a.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("the API server answers %s", response.Status)
	}
	return response.Body, nil
}

// watch calls changed with the object as it is, and after each change, until the watch ends. A deleted object is empty.
func (a API) watch(ctx context.Context, changed func(probe.Assignment, probe.Report)) error {
	query := url.Values{"watch": {"true"}, "fieldSelector": {"metadata.name=" + a.Node}}
	events, err := a.send(ctx, http.MethodGet, "?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer events.Close()
	for decoder := json.NewDecoder(events); ; {
		var event struct {
			Type   string
			Object struct {
				Spec   probe.Assignment
				Status probe.Report
			}
		}
		switch err := decoder.Decode(&event); {
		case errors.Is(err, io.EOF), event.Type == "ERROR":
			return nil
		case err != nil:
			return err
		case event.Type == "DELETED":
			changed(probe.Assignment{}, probe.Report{})
		default:
			changed(event.Object.Spec, event.Object.Status)
		}
	}
}

func (a API) write(ctx context.Context, report probe.Report) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	value, err := json.Marshal(report)
	if err != nil {
		return err
	}
	answer, err := a.send(ctx, http.MethodPatch, "/"+a.Node+"/status", fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, value))
	if err != nil {
		return err
	}
	return answer.Close()
}
