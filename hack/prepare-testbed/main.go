// Command prepare-testbed fetches or builds the control plane ahead of go test, which would hide the progress.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func main() {
	if err := testbed.Prepare(context.Background(), os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
