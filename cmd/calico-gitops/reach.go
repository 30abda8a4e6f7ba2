package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/calico-gitops/calico-gitops/internal/cli/fleet"
	"github.com/calico-gitops/calico-gitops/internal/cli/reach"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
	"github.com/calico-gitops/calico-gitops/render"
)

type reachFlags struct {
	operateFlags
	from, to, port, output string
	live                   bool
}

func newReachCommand() *cobra.Command {
	var f reachFlags
	cmd := &cobra.Command{
		Use:   "reach [DIR] --from ENDPOINT --to ENDPOINT [--port PORT]",
		Short: "Say whether policies let a connection through, and which rules decide",
		Long: `Answers from the policies in a cluster's directory. With --live it answers from
the pods and all the policies of a running cluster, and only reads; DIR then
adds files and lines, and may be left out.

An endpoint is an address, a range, or NAMESPACE/LABELS, where LABELS is k=v,k=v
and either part may be *. With --live it may also be NAMESPACE/POD.

Exit codes: 0 allowed; 1 invalid input, failure or no certain answer; 2 denied,
or only partly allowed.`,
		Example: `  calico-gitops reach overlays/prod-eu --from shop/app=web --to shop/app=db --port 5432/TCP
  calico-gitops reach overlays/prod-eu --from 203.0.113.0/24 --to 'shop/*'
  calico-gitops reach --live --from shop/web-6d4b9-x7k2p --to shop/db-0 --port 5432`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the endpoint that opens the connection")
	flags.StringVar(&f.to, "to", "", "the endpoint that it connects to")
	flags.StringVar(&f.port, "port", "", "such as 5432/TCP, 8000-8080/UDP or ICMP; a bare number is TCP (default: every port)")
	flags.BoolVar(&f.live, "live", false, "ask a running cluster")
	outputVar(cmd, &f.output, "json")
	return cmd
}

func (f *reachFlags) run(cmd *cobra.Command, args []string) error {
	query, err := reach.Parse(f.from, f.to, f.port, f.live)
	if err != nil {
		return err
	}
	cluster, err := f.cluster(cmd, args)
	if err != nil {
		return err
	}
	result, err := cluster.Ask(query)
	if err != nil {
		return err
	}
	if f.live && cluster.InGit == nil {
		result.Notes = append(result.Notes, "Name the cluster's directory to see which of these policies are in Git.")
	}
	if f.output == "json" {
		err = writeJSON(cmd.OutOrStdout(), result)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), result.Text())
	}
	if err == nil && result.Verdict != traffic.Allowed {
		return exitCode(2)
	}
	return err
}

func (f *reachFlags) cluster(cmd *cobra.Command, args []string) (cluster reach.Cluster, err error) {
	if err := f.refuseUnlessLive(f.live); err != nil {
		return cluster, err
	}
	if len(args) > 0 || !f.live {
		if cluster, err = f.committed(cmd, orWorkingDir(args)[0]); err != nil || !f.live {
			return cluster, err
		}
	}
	config, err := f.config()
	if err != nil {
		return cluster, err
	}
	if cluster, err = cluster.Live(cmd.Context(), config, f.namespace); err != nil {
		return cluster, fmt.Errorf("read the cluster at %s: %w", config.Host, err)
	}
	return cluster, nil
}

func (f *reachFlags) committed(cmd *cobra.Command, osPath string) (reach.Cluster, error) {
	location, err := fleet.Locate(osPath)
	if err != nil {
		return reach.Cluster{}, err
	}
	renderer := render.Cluster
	if f.live {
		// A broken policy that runs may be the very answer.
		renderer = render.Lenient
	}
	rendered, err := renderer(location.Tree, netconfig.ClusterDir(location.Tree, location.Name))
	if err != nil {
		return reach.Cluster{}, location.Relative(diag.From(err))
	}
	printProblems(cmd.ErrOrStderr(), location.Relative(rendered.Warnings), nil)
	locator := render.NewLocator(location.Tree)
	locate := func(source diag.Position, path ...string) diag.Position {
		return location.Relative(diag.List{{Position: locator.Locate(source, path...)}})[0].Position
	}
	finder := plan.RuleFinder{Sources: rendered.Sources, Locate: locate}
	return reach.Cluster{Objects: rendered.Objects, Workloads: rendered.Workloads, Finder: finder}, nil
}
