// Package operator imports the Calico that the Tigera operator installs, with the defaults of its release v1.42.
package operator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// Group is that of the operator's kinds.
const Group = "operator.tigera.io"

// source is what some documents say about one cluster.
type source struct {
	*importer.Draft
	// spec holds the Installation named default, or the chart's values for it, and overlays those named overlay.
	spec, overlays layers
	// values holds the chart's whole values.
	values layers
	// reported is the Calico release that an Installation's status names.
	reported field
	felix    []field
}

// Import reads Installations, or the values of the operator's chart, of which later files win.
// version is Calico's. It may be empty if the files name it.
func Import(paths []string, version string) (*importer.Result, error) {
	s := &source{Draft: importer.NewDraft(paths[0])}
	for _, path := range paths {
		data, err := localfile.Read(path)
		if err != nil {
			return nil, err
		}
		docs, err := yamlfile.Parse(path, data)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			s.add(documentOf(path, doc))
		}
	}
	if len(s.spec) == 0 {
		return nil, diag.Problem{Position: diag.Position{File: paths[0]}, Message: "has no Installation named default, and no chart's values with an installation",
			Fix: "name what `kubectl get installation default -o yaml` or `helm get values --all` prints"}
	}
	s.readVersion(version)
	s.readValues()
	s.readInstallation()
	s.readPools()
	s.readFelix()
	s.Warn(importer.Origin{Position: diag.Position{File: paths[0]}},
		"does not show what was set through Calico's own API, such as BGP peers, further pools and WireGuard", "prefer import cluster, which reads those")
	if err := s.readImages(); err != nil {
		return nil, err
	}
	s.noteUnread()
	return s.Finish()
}

// ReadLive fills a draft from a cluster's Installations. readRest adds the pools and what else Calico's own objects say.
func ReadLive(draft *importer.Draft, installations manifest.Set, version string, readRest func()) error {
	s := &source{Draft: draft}
	for _, object := range installations {
		docs, err := yamlfile.Parse(object.ID.String(), object.JSON)
		if err != nil {
			return err
		}
		doc := documentOf(object.ID.String(), docs[0])
		doc.Line = 0
		s.add(doc)
	}
	if len(s.spec) == 0 {
		return diag.Problem{Message: "the Tigera operator runs this cluster's Calico, but the Installation named default cannot be read",
			Fix: "use an account that may list installations." + Group}
	}
	s.readVersion(cmp.Or(s.reported.text(), version))
	s.readInstallation()
	s.spec.at("calicoNetwork.ipPools").skip()
	readRest()
	if err := s.readImages(); err != nil {
		return err
	}
	s.noteUnread()
	return nil
}

func (s *source) add(doc field) {
	kind, name := doc.at("kind").text(), doc.at("metadata.name").text()
	isOperators := strings.HasPrefix(doc.at("apiVersion").text(), Group+"/")
	switch {
	case kind == "List":
		for _, item := range doc.at("items").items() {
			s.add(item)
		}
	case kind == "" && slices.Contains(doc.keys(), "installation"), kind == "" && len(s.values) > 0:
		s.values, s.spec = append(s.values, doc), append(s.spec, doc.at("installation"))
	case isOperators && kind == "Installation" && name == "overlay":
		s.overlays = append(s.overlays, doc.at("spec"))
	case isOperators && kind == "Installation" && name == "default":
		// What the operator has computed holds its defaults for this very cluster.
		spec := doc.at("spec")
		if computed := doc.at("status.computed"); computed.isSet() {
			spec = computed
		}
		s.spec, s.reported = append(s.spec, spec), doc.at("status.calicoVersion")
	case kind == "FelixConfiguration" && name == "default":
		s.felix = append(s.felix, doc.at("spec"))
	case isOperators:
		NoteComponent(s.Draft, kind, importer.Origin{Position: doc.Position, Name: kind})
	case kind != "":
		s.Warn(importer.Origin{Position: doc.Position, Name: kind}, "is not read", "")
	}
}

// lostComponents says, by the operator's kind, what takes its place.
var lostComponents = map[string]string{
	"APIServer": "set spec.apiServer if anything but the controller uses projectcalico.org/v3",
	"Goldmane":  "flow logs end with the operator",
	"Whisker":   "flow logs end with the operator",
	"ImageSet":  "set spec.images.digests",
}

// NoteComponent lists an object of one of the operator's other kinds.
func NoteComponent(draft *importer.Draft, kind string, from importer.Origin) {
	draft.Note(from, "works only through the operator", lostComponents[kind])
}

func (s *source) readVersion(given string) {
	s.spec = append(s.spec, s.overlays...)
	switch chart := s.values.at("calicoctl.tag"); {
	case given != "":
		s.SetVersion(given, importer.Origin{Name: "--version"})
	case s.reported.isSet():
		s.SetVersion(s.reported.text(), s.reported.Origin)
	case chart.isSet():
		s.SetVersion(chart.text(), chart.Origin)
	default:
		s.Fail(importer.Origin{Position: s.spec[0].Position}, "does not say which Calico runs", "pass --version, with the tag of the calico/node image")
	}
}

// readValues reads what the chart has beside the Installation.
func (s *source) readValues() {
	if len(s.values) == 0 {
		return
	}
	s.spec.at("enabled").skip()
	if host := s.values.at("kubernetesServiceEndpoint.host"); host.isSet() {
		port := cmp.Or(s.values.at("kubernetesServiceEndpoint.port").text(), "6443")
		s.Set("cluster.apiEndpoint", map[string]string{"host": host.text(), "port": port}, host.Origin)
	}
	for _, component := range [][2]string{{"apiServer", "APIServer"}, {"goldmane", "Goldmane"}, {"whisker", "Whisker"}} {
		if enabled := s.values.at(component[0] + ".enabled"); !enabled.is("false") {
			s.Note(enabled.Origin, "is on, in the values or by the chart's default", lostComponents[component[1]])
		}
	}
	if secrets := s.values.at("imagePullSecrets"); secrets.isSet() {
		s.Note(secrets.Origin, "holds credentials, and secrets are never copied", "create those Secrets in kube-system, and list them in spec.images.pullSecrets")
	}
	if s.values.at("defaultFelixConfiguration.enabled").is("true") {
		for _, values := range s.values {
			s.felix = append(s.felix, values.at("defaultFelixConfiguration"))
		}
	}
}

func (s *source) readFelix() {
	// Felix's own default, which is not ours.
	s.SetFelix("usageReportingEnabled", true, s.spec[0].Origin)
	for _, spec := range s.felix {
		for _, name := range spec.keys() {
			var value any
			if f := spec.child(name); name != "enabled" && f.node.Decode(&value) == nil {
				s.SetFelix(name, value, f.Origin)
			}
		}
	}
	// The operator sets this as a variable, which wins.
	s.SetFelix("defaultEndpointToHostAction", "Accept", s.spec[0].Origin)
}

func (s *source) noteUnread() {
	for _, layer := range s.spec {
		for _, f := range layer.unread() {
			s.Note(f.Origin, "is not among the settings", importer.FixWithPatch)
		}
	}
}
