package netconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// MaxApprovalFiles is the most that one directory may hold.
const MaxApprovalFiles = 2000

var (
	approvalShape = shapeOf(reflect.TypeFor[v1alpha1.Approval](), "")
	changeID      = regexp.MustCompile(`^[^:\s]+:[^>\s]+->[^>\s]+$`)
	objectSubject = regexp.MustCompile(`^[A-Z][A-Za-z]+(/[^/:\s]+){1,2}$`)
)

// ApprovalFile is a valid file of an ApprovalDir.
type ApprovalFile struct {
	Name string
	v1alpha1.Approval
}

// ApprovalDir is a directory that spec.approvalsFrom names.
type ApprovalDir struct {
	Dir string
	// Files are in the order of their sequences.
	Files []ApprovalFile

	// These go by the name that a file has for a cluster. Standing approvals for all have the empty name.
	steps    map[string][]manifest.ApprovedStep
	standing map[string][]manifest.StandingApproval
}

// LoadApprovals reads a directory, which need not exist: Git keeps no empty one. The error is a diag.List.
func LoadApprovals(tree repo.Tree, dir string) (*ApprovalDir, error) {
	return repo.Once(tree, "approvals in "+dir, func() (*ApprovalDir, error) { return loadApprovals(tree.OutsideDigest(), dir) })
}

func loadApprovals(tree repo.Tree, dir string) (*ApprovalDir, error) {
	d := &ApprovalDir{Dir: dir, steps: map[string][]manifest.ApprovedStep{}, standing: map[string][]manifest.StandingApproval{}}
	entries, err := tree.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.List{{Position: diag.Position{File: dir}, Message: repo.Cause(err).Error(), Fix: "name a directory in spec.approvalsFrom"}}
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry repo.Entry) bool {
		extension := strings.ToLower(path.Ext(entry.Name))
		return strings.HasPrefix(entry.Name, ".") || extension != ".yaml" && extension != ".yml"
	})
	if len(entries) > MaxApprovalFiles {
		return nil, diag.List{{Position: diag.Position{File: dir}, Message: fmt.Sprintf("holds more than %d approvals", MaxApprovalFiles), Fix: "delete the oldest"}}
	}
	var found report
	for _, entry := range entries {
		d.read(&found, tree, path.Join(dir, entry.Name))
	}
	slices.SortStableFunc(d.Files, func(a, b ApprovalFile) int { return int(a.Sequence - b.Sequence) })
	return d, found.problems.Err()
}

func (d *ApprovalDir) read(found *report, tree repo.Tree, file string) {
	r := &reader{report: found, file: file, root: approvalShape}
	before, whole := len(found.problems), &value{at: diag.Position{File: file}}
	data, err := tree.ReadFile(file)
	if err != nil {
		r.fail(whole, repo.Cause(err).Error(), "keep only approvals in "+d.Dir)
		return
	}
	roots, err := yamlfile.Parse(file, data)
	if found.problems = append(found.problems, diag.From(err)...); err != nil {
		return
	}
	if len(roots) != 1 {
		r.fail(whole, fmt.Sprintf("holds %d YAML documents", len(roots)), "keep one Approval in each file")
		return
	}
	given := r.merge(approvalShape, nil, r.read(approvalShape, roots[0], r.newValue("", "", roots[0])))
	if len(found.problems) > before {
		return
	}
	approval := ApprovalFile{Name: file}
	fill(approvalShape, given, reflect.ValueOf(&approval.Approval).Elem())
	r.checkApproval(approval.Approval, given)
	d.add(approval, given)
}

func (r *reader) checkApproval(approval v1alpha1.Approval, given *value) {
	need := func(holds bool, in *value, field, message, fix string) {
		at, isSet := in.find("." + field)
		if !isSet {
			at = &value{at: in.at, field: joinField(in.field, field)}
		}
		if !holds {
			r.fail(at, message, fix)
		}
	}
	const rewrite = "delete the file, and run calico-gitops plan with --approve"
	hasChanges := len(approval.Changes) > 0
	need(approval.APIVersion != "", given, "apiVersion", "is required", "add apiVersion: "+nativeAPIVersion)
	need(approval.Kind != "", given, "kind", "is required", "add kind: "+v1alpha1.ApprovalKind)
	need(hasChanges || len(approval.Standing) > 0, given, "changes", "is required, or else standing", rewrite)
	need(!hasChanges || len(approval.Standing) == 0, given, "standing", "is beside changes, which are pruned once used", "move it to a file of its own")
	need(!hasChanges || approval.Sequence > 0, given, "sequence", "is required with changes", rewrite)
	for i, change := range approval.Changes {
		entry := given.get("changes").children[i]
		need(changeID.MatchString(change.ID), entry, "id", "is not the ID of a change", "write it as plan prints it: subject:from->to")
		need(len(change.Clusters) > 0, entry, "clusters", "is required", "list their directories, such as overlays/prod")
	}
	for i, standing := range approval.Standing {
		entry := given.get("standing").children[i]
		need(objectSubject.MatchString(standing.Object), entry, "object", "does not name an object", "write it as plan's IDs start, such as GlobalNetworkSet/threats")
		need(entry.get("clusters") == nil || len(standing.Clusters) > 0, entry, "clusters", "is empty", "list some, or leave it out to mean all")
	}
}

func (d *ApprovalDir) add(file ApprovalFile, given *value) {
	d.Files = append(d.Files, file)
	for i, change := range file.Changes {
		step := manifest.ApprovedStep{At: given.get("changes").children[i].at, Sequence: file.Sequence, ID: change.ID, Summary: change.Summary, AlsoFrom: change.AlsoFrom}
		for _, name := range change.Clusters {
			d.steps[path.Clean(name)] = append(d.steps[path.Clean(name)], step)
		}
	}
	for i, entry := range file.Standing {
		standing := manifest.StandingApproval{At: given.get("standing").children[i].at, Object: entry.Object}
		if len(entry.Clusters) == 0 {
			d.standing[""] = append(d.standing[""], standing)
		}
		for _, name := range entry.Clusters {
			d.standing[path.Clean(name)] = append(d.standing[path.Clean(name)], standing)
		}
	}
}

// NameOf returns what the files call the cluster in a directory. It stays the same wherever in a repository the fleet is.
func (d *ApprovalDir) NameOf(cluster string) string {
	name, _ := filepath.Rel(path.Dir(d.Dir), cluster) // both start at the repository's root
	return filepath.ToSlash(name)
}

// ClusterNamed is the inverse of NameOf.
func (d *ApprovalDir) ClusterNamed(name string) string { return path.Join(path.Dir(d.Dir), name) }

// For returns what concerns the cluster in a directory.
func (d *ApprovalDir) For(cluster string) manifest.ApprovalFiles {
	name := d.NameOf(cluster)
	return manifest.ApprovalFiles{Dir: d.Dir, Steps: d.steps[name], Standing: slices.Concat(d.standing[""], d.standing[name])}
}

// ApprovalFiles reads those of the cluster, if it has spec.approvalsFrom.
func (c *Config) ApprovalFiles(tree repo.Tree) (manifest.ApprovalFiles, error) {
	if c.Spec.ApprovalsFrom == "" {
		return manifest.ApprovalFiles{}, nil
	}
	dir, err := LoadApprovals(tree, c.Spec.ApprovalsFrom)
	if err != nil {
		return manifest.ApprovalFiles{}, err
	}
	return dir.For(path.Dir(c.File)), nil
}
