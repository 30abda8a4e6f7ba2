package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// saveWait is how long a pass waits for a save.
const saveWait = 500 * time.Millisecond

// stateKeeper loads and saves the state. A save that takes long goes on beside the loop, so that repairs do not wait for it.
type stateKeeper struct {
	store *store.Store
	alarm *alarm

	// attempted is the state of the last save.
	attempted rollout.State
	// saving yields the result of a save that has outlasted its pass. The store is not to be used meanwhile.
	saving chan error
	// failure is the result of the last save that has ended.
	failure error
	loaded  bool
	// serial and warning are the store's, as of its last use.
	serial  int64
	warning error
}

// stateNews is what has become of the stored state since the last pass.
type stateNews struct {
	loadErr, storeErr error
	storing           bool
	// saved is a state whose save has ended since.
	saved *rollout.State
	// replaced is a state that this process has not saved.
	replaced        *state.State
	restoredBecause string
	damage          string
}

// load is given the highest serial that status has seen.
func (k *stateKeeper) load(ctx context.Context, seenSerial int64) stateNews {
	var news stateNews
	if k.saving != nil {
		select {
		case k.failure = <-k.saving:
			k.saving = nil
		default:
			return stateNews{storing: true, storeErr: k.failure}
		}
		if news.storeErr = k.failure; k.failure == nil {
			news.saved = &k.attempted
		}
	}
	loaded, err := k.store.Load(ctx)
	if err != nil {
		news.loadErr = err
		return news
	}
	news.damage = loaded.Damage
	switch {
	case loaded.Landed:
		news.saved = &k.attempted
	case loaded.Replaced:
		news.replaced = &loaded.State
	}
	// Later, the store itself tells an older Secret from a newer one.
	if !k.loaded {
		news.restoredBecause = restoredBecause(k.store.Serial(), seenSerial, loaded.Recreated)
	}
	k.loaded = true
	k.store.RaiseSerial(seenSerial)
	k.noteStore()
	return news
}

func restoredBecause(serial, seen int64, recreated bool) string {
	switch {
	case serial < seen:
		return fmt.Sprintf("it is write %d of the Secret, and status has seen write %d", serial, seen)
	case recreated:
		return "its Secret has been created anew from a copy"
	}
	return ""
}

// save reports whether the save is still under way, or else how it has ended.
func (k *stateKeeper) save(ctx context.Context, s rollout.State) (storing bool, err error) {
	k.attempted = s
	result := make(chan error, 1)
	done := make(chan struct{})
	go func() {
		result <- k.store.Save(ctx, s.State)
		close(done)
	}()
	select {
	case k.failure = <-result:
		k.noteStore()
		return false, k.failure
	case <-time.After(saveWait):
	}
	k.saving = result
	go func() {
		<-done
		k.alarm.set(0)
	}()
	return true, k.failure
}

func (k *stateKeeper) noteStore() {
	if serial := k.store.Serial(); serial != k.serial {
		// On a flaky API server every pass fails somewhere, and yet the sync gets on.
		k.serial = serial
		k.alarm.resetBackoff()
	}
	if k.warning = nil; k.store.Warning() != "" {
		k.warning = errors.New(k.store.Warning())
	}
}
