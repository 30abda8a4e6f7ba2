package main

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/render"
)

type renderFlags struct {
	all, asKustomize bool
	out              string
}

func newRenderCommand() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render DIR",
		Short: "Print the objects that the controller would apply",
		Example: `  calico-gitops render overlays/prod-eu
  calico-gitops render --all --out rendered overlays
  calico-gitops render --as-kustomize --out plain overlays/prod-eu`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !flags.all && len(args) == 0:
				return errors.New("name a cluster's directory, or pass --all; see calico-gitops render --help")
			case flags.out == "" && (flags.all || flags.asKustomize):
				return errors.New("--all and --as-kustomize write files; name a directory with --out")
			}
			return flags.run(cmd, orWorkingDir(args)[0])
		},
	}
	cmd.Flags().BoolVar(&flags.all, "all", false, "render every cluster below DIR (default: the working directory)")
	cmd.Flags().BoolVar(&flags.asKustomize, "as-kustomize", false, "write the base and the generated patches as plain Kustomize files")
	cmd.Flags().StringVar(&flags.out, "out", "", "write into this directory: <cluster>.yaml, or with --as-kustomize a tree of files")
	return cmd
}

func (f renderFlags) run(cmd *cobra.Command, osPath string) error {
	location, err := fleet.Locate(osPath)
	if err != nil {
		return err
	}
	tree, dir := location.Tree, location.Name
	dirs := []string{netconfig.ClusterDir(tree, dir)}
	if f.all {
		if dirs, err = netconfig.Find(tree, dir); err != nil {
			return location.Relative(diag.From(err))
		}
	}
	if entries, _ := os.ReadDir(f.out); f.asKustomize && len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory, so that no file is overwritten", f.out)
	}
	warnings, problems := make([]diag.List, len(dirs)), make([]diag.List, len(dirs))
	err = forEachCluster(cmd, "Rendering", len(dirs), func(i int) error {
		var files map[string][]byte
		var err error
		if files, warnings[i], err = f.files(tree, dirs[i], outputName(osPath, dir, dirs[i])); err != nil {
			problems[i] = diag.From(err)
			return nil
		}
		return f.write(cmd, files)
	})
	failed := slices.Concat(problems...)
	printProblems(cmd.ErrOrStderr(), location.Relative(slices.Concat(warnings...)), location.Relative(failed))
	if err == nil && len(failed) > 0 {
		return exitCode(1)
	}
	return err
}

// files returns one cluster's output, by name below --out.
func (f renderFlags) files(tree repo.Tree, dir, name string) (map[string][]byte, diag.List, error) {
	if !f.asKustomize {
		rendered, err := render.Cluster(tree, dir)
		if err != nil {
			return nil, nil, err
		}
		return map[string][]byte{name + ".yaml": rendered.Objects.YAML()}, rendered.Warnings, nil
	}
	files, warnings, err := render.AsKustomize(tree, dir)
	if !f.all {
		return files, warnings, err
	}
	below := map[string][]byte{}
	for file, data := range files {
		below[path.Join(name, file)] = data
	}
	return below, warnings, err
}

func (f renderFlags) write(cmd *cobra.Command, files map[string][]byte) error {
	for name, data := range files {
		if f.out == "" {
			_, err := cmd.OutOrStdout().Write(data)
			return err
		}
		file := filepath.Join(f.out, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return localfile.Problem(filepath.Dir(file), err)
		}
		if err := os.WriteFile(file, data, 0o666); err != nil {
			return localfile.Problem(file, err)
		}
	}
	return nil
}

// outputName is a cluster's path below the directory that was asked for, or else its own name.
func outputName(osPath, asked, dir string) string {
	if rest, ok := strings.CutPrefix(dir, asked+"/"); ok {
		return rest
	}
	if dir != "." && asked == "." {
		return dir
	}
	if abs, err := filepath.Abs(osPath); dir == "." && err == nil {
		return filepath.Base(abs)
	}
	return path.Base(dir)
}
