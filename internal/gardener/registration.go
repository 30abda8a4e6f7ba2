package gardener

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"text/template"

	"github.com/calico-gitops/calico-gitops/config"
)

var registration = template.Must(template.New("").Parse(`apiVersion: core.gardener.cloud/v1
kind: ControllerDeployment
metadata:
  name: {{ .Name }}
helm:
  rawChart: {{ .Chart }}
  values:
    image: {{ printf "%q" .Image }}
    type: {{ printf "%q" .Type }}
    maxConcurrentReconciles: {{ .MaxConcurrentReconciles }}
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata:
  name: {{ .Name }}
spec:
  deployment:
    deploymentRefs:
      - name: {{ .Name }}
  resources:
    - kind: Network
      type: {{ printf "%q" .Type }}
`))

// WriteRegistration writes the objects that register the extension with a garden.
func WriteRegistration(w io.Writer, options Options) error {
	var chart bytes.Buffer
	compressed := gzip.NewWriter(&chart)
	files := tar.NewWriter(compressed)
	if err := cmp.Or(files.AddFS(config.GardenerChart), files.Close(), compressed.Close()); err != nil {
		return err
	}
	return registration.Execute(w, struct {
		Options
		Name, Chart string
	}{options, Name, base64.StdEncoding.EncodeToString(chart.Bytes())})
}
