package controllers

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/receiver"
)

// pushedAtAnnotation is how a standby replica passes a push event to the leader.
const pushedAtAnnotation = "calico-gitops.io/pushedAt"

const webhookTimeout = 10 * time.Second

// newWebhookServer receives push events on every replica, since the sender cannot know which one leads.
func newWebhookServer(ctx context.Context, mgr manager.Manager, options Options, poller *poll.Poller) *manager.Server {
	in := inputs{client: mgr.GetClient(), namespace: options.Namespace}
	token := func() []byte {
		ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
		defer cancel()
		syncs, err := in.syncs(ctx)
		if err != nil || len(syncs) == 0 || syncs[0].Spec.Receiver == nil {
			return nil
		}
		// The reconciler reports a missing Secret.
		data, _ := in.secret(ctx, "", &syncs[0].Spec.Receiver.SecretRef)
		return data["token"]
	}
	trigger := func() {
		select {
		case <-mgr.Elected():
			poller.NotePush()
		default:
			if err := passOn(ctx, mgr.GetClient(), in); err != nil {
				mgr.GetLogger().Error(err, "Could not pass a push event to the leader; its next poll finds the commit")
			}
		}
	}
	return &manager.Server{Name: "webhook", ShutdownTimeout: new(time.Second), Server: &http.Server{
		Addr: options.WebhookBindAddress, Handler: receiver.Handler(token, trigger),
		ReadHeaderTimeout: webhookTimeout, ReadTimeout: webhookTimeout, WriteTimeout: 2 * webhookTimeout,
		IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}}
}

func passOn(ctx context.Context, c client.Client, in inputs) error {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	syncs, err := in.syncs(ctx)
	if err != nil || len(syncs) == 0 {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, pushedAtAnnotation, time.Now().Format(time.RFC3339Nano))
	return c.Patch(ctx, &syncs[0], client.RawPatch(types.MergePatchType, patch))
}
