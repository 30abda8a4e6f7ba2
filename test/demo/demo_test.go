package main

import (
	"context"
	"os/exec"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

func TestDemo(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Demo")
}

var _ = It("walks through each step, follows the user's own commit while it is kept, and leaves nothing behind", func() {
	out := gbytes.NewBuffer()
	DeferCleanup(func() { GinkgoWriter.Print(string(out.Contents())) })
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	result := make(chan error, 1)
	go func() { result <- run(ctx, out, true) }()
	select {
	case <-out.Detect("The controller's log is"):
	case err := <-result:
		Fail("the demo ended early: " + err.Error())
	}

	transcript := gbytes.BufferWithBytes(out.Contents())
	for _, line := range []string{
		`node-1 +NotReady`,
		`READY \(Succeeded\)`, `DaemonSet/kube-system/calico-node +3 +3 +3`, `node-1 +Ready`,
		`\+ +- name: growth`, `growth +10.243.0.0/16`,
		`kubectl-patch`, `default-ipv4-ippool +10.244.0.0/16 +true`,
		`STALLED \(ForbiddenChange\)`, `default-ipv4-ippool +10.244.0.0/16 +true`, `READY \(Succeeded\)`,
		`"web-reaches-db" is broken`, `Cuts .*app=web[^/]*/app=db[^/]*\s5432/TCP`, `Deployment/shop/web`, `STALLED \(InvalidConfig\)`, `READY \(Succeeded\)`,
		`STALLED \(ApprovalRequired\)`, `VXLAN->VXLANCrossSubnet`, `READY \(Succeeded\)`,
	} {
		Expect(transcript).To(gbytes.Say(line))
	}

	// What the demo tells the user to paste must work.
	pasted := regexp.MustCompile(`(?m)^  export KUBECONFIG=(.*)\n.*\n  cd (.*)\n`).FindStringSubmatch(string(out.Contents()))
	Expect(pasted).To(HaveLen(3))
	shell := func(commands string) (string, error) {
		output, err := exec.Command("sh", "-ec", pasted[0]+commands).CombinedOutput()
		return string(output), err
	}
	Expect(shell(`echo '  typha: {replicas: 2}' >> ` + configFile + `
		git -c user.name=Me -c user.email=me@example.com -c commit.gpgSign=false commit -qam 'Two typhas' && git push`)).Error().NotTo(HaveOccurred())
	Eventually(shell).WithArguments("calico-gitops status").WithTimeout(2 * time.Minute).WithPolling(time.Second).
		Should(MatchRegexp(`calico-typha +2 +2 +2`))

	interrupt()
	Eventually(result, time.Minute).Should(Receive(Succeed()))
	Expect(pasted[1]).NotTo(BeAnExistingFile())
	Expect(pasted[2]).NotTo(BeAnExistingFile())
})
