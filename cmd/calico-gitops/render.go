package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/diag"
	"github.com/calico-gitops/calico-gitops/internal/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/repo"
	"github.com/calico-gitops/calico-gitops/render"
)

func init() { commands = append(commands, newRenderCommand) }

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
			return flags.run(cmd, append(args, ".")[0])
		},
	}
	cmd.Flags().BoolVar(&flags.all, "all", false, "render every cluster below DIR (default: the working directory)")
	cmd.Flags().BoolVar(&flags.asKustomize, "as-kustomize", false, "write the base and the generated patches as plain Kustomize files")
	cmd.Flags().StringVar(&flags.out, "out", "", "write into this directory: <cluster>.yaml, or with --as-kustomize a tree of files")
	return cmd
}

func (f renderFlags) run(cmd *cobra.Command, osPath string) error {
	tree, root, dir, err := openPath(osPath)
	if err != nil {
		return err
	}
	dirs := []string{clusterDir(tree, dir)}
	if f.all {
		if dirs, err = findClusters(tree, dir); err != nil {
			return located(root, diag.From(err))
		}
	}
	if entries, _ := os.ReadDir(f.out); f.asKustomize && len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory, so that no file is overwritten", f.out)
	}
	warnings, problems := make([]diag.List, len(dirs)), make([]diag.List, len(dirs))
	err = forEachCluster(cmd.Context(), len(dirs), newProgress(cmd.ErrOrStderr(), "Rendering"), func(i int) error {
		var files map[string][]byte
		var err error
		if files, warnings[i], err = f.files(tree, dirs[i], outputName(osPath, dir, dirs[i])); err != nil {
			problems[i] = diag.From(err)
			return nil
		}
		return f.write(cmd, files)
	})
	failed := slices.Concat(problems...)
	printProblems(cmd.ErrOrStderr(), located(root, slices.Concat(warnings...)), located(root, failed))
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
			return err
		}
		if err := os.WriteFile(file, data, 0o666); err != nil {
			return err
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

// clusterDir lets a file, as an editor or a Git hook passes it, stand for its directory.
func clusterDir(tree repo.Tree, name string) string {
	if _, kind, err := tree.Resolve(name); err == nil && kind == repo.File {
		return path.Dir(name)
	}
	return name
}

// findClusters returns the clusters at or below name; none is an error.
func findClusters(tree repo.Tree, name string) ([]string, error) {
	if _, _, err := tree.Resolve(name); errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Problem{Position: diag.Position{File: name}, Message: "does not exist", Fix: "name a cluster's directory, or one above it"}
	}
	dirs, err := netconfig.Discover(tree, clusterDir(tree, name))
	if err == nil && len(dirs) == 0 {
		err = diag.Problem{
			Position: diag.Position{File: name}, Message: "no directory here holds a networkconfig.yaml",
			Fix: "check the path, or start one with `calico-gitops init`",
		}
	}
	return dirs, err
}
