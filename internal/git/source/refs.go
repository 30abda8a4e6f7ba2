package source

import (
	"bufio"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	heads  = "refs/heads/"
	tags   = "refs/tags/"
	peeled = "^{}"
)

// target is what a ref leads to.
type target struct {
	Revision
	// want is the commit, or the annotated tag that points at it.
	want  plumbing.Hash
	isTag bool
}

// listing is an exchange whose advertisement has been read.
type listing struct {
	exchange
	*advertisement
	in     *packets
	target target
	// isResumed means that the capabilities are those of an earlier exchange.
	isResumed bool
}

// begin starts an exchange in version 2 of the protocol, or else in version 0, whose server has then listed its refs.
func (r *remote) begin(ctx context.Context, s service, prefixes []string) (*listing, error) {
	if capabilities := r.capabilities.get(); capabilities != nil && s == uploadPackV2 {
		if e, err := r.resume(ctx); e != nil || err != nil {
			known := &advertisement{capabilities: capabilities, refs: map[string]plumbing.Hash{}}
			return &listing{exchange: e, advertisement: known, in: &packets{from: bufio.NewReader(e), isV2: true}, isResumed: true}, err
		}
	}
	e, err := r.open(ctx, s)
	if err != nil {
		return nil, err
	}
	l := &listing{exchange: e, in: newPackets(e)}
	if l.advertisement, err = readAdvertisement(l.in, prefixes); err != nil {
		e.close()
		return nil, err
	}
	if l.in.isV2 {
		r.capabilities.set(l.capabilities)
	}
	return l, nil
}

func (r *remote) listRefs(ctx context.Context, s service, prefixes []string) (*listing, error) {
	l, err := r.begin(ctx, s, prefixes)
	if err != nil || !l.in.isV2 {
		return l, err
	}
	if err = l.lsRefs(prefixes); err == nil {
		return l, nil
	}
	l.close()
	if l.isResumed && !throttled(err) {
		// The repository may have moved, which only the request for the capabilities finds out.
		r.capabilities.set(nil)
		return r.listRefs(ctx, s, prefixes)
	}
	return nil, err
}

// list finds the commit that a ref leads to.
func (r *remote) list(ctx context.Context, s service, ref v1alpha1.Ref) (*listing, error) {
	l, err := r.listRefs(ctx, s, prefixesFor(ref))
	if err != nil {
		return nil, err
	}
	if l.target, err = l.choose(ref); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// preferV2 calls f for version 2 of the protocol, and again for version 0 if that is declined.
// A server or proxy that fails at what it offers is then spoken to in version 0 for a while.
func (r *remote) preferV2(f func(service) error) error {
	preferred := uploadPackV2
	if r.onlyV0.get() {
		preferred = uploadPack
	}
	first := f(preferred)
	if !declined(first) {
		return first
	}
	capabilities := r.capabilities.get()
	spokeV2 := preferred == uploadPackV2 && capabilities != nil
	// Version 0 gets a second try too: a force push between the listing and the fetch takes the commit away.
	err := f(uploadPack)
	switch {
	case spokeV2 && err == nil:
		r.onlyV0.set(true)
	case spokeV2 && tooLarge(err) && (&advertisement{capabilities: capabilities}).offersPartialClones():
		return noFallback(first)
	}
	return err
}

func prefixesFor(ref v1alpha1.Ref) []string {
	switch {
	case ref.Commit != "":
		return []string{heads, tags}
	case ref.SemVer != "":
		return []string{tags}
	case ref.Tag != "":
		return []string{tags + strings.TrimPrefix(ref.Tag, tags)}
	case ref.Branch != "":
		return []string{heads + strings.TrimPrefix(ref.Branch, heads)}
	}
	return []string{"HEAD"}
}

func (a *advertisement) choose(ref v1alpha1.Ref) (target, error) {
	switch {
	case ref.Commit != "":
		if !plumbing.IsHash(ref.Commit) {
			return target{}, notFound("spec.source.ref.commit %q is not a full hash; give all 40 digits", ref.Commit)
		}
		hash := plumbing.NewHash(ref.Commit)
		return target{Revision: Revision{Hash: hash.String()}, want: hash}, nil
	case ref.SemVer != "":
		return a.highest(ref.SemVer)
	case ref.Tag != "":
		return a.named("tag", tags, strings.TrimPrefix(ref.Tag, tags))
	case ref.Branch != "":
		return a.named("branch", heads, strings.TrimPrefix(ref.Branch, heads))
	}
	hash, ok := a.refs["HEAD"]
	if !ok {
		return target{}, notFound("the repository is empty or has no default branch; push a commit, or set spec.source.ref")
	}
	return target{Revision: Revision{Name: cmp.Or(a.defaultBranch, "HEAD"), Hash: hash.String()}, want: hash}, nil
}

func (a *advertisement) named(kind, prefix, name string) (target, error) {
	want, ok := a.refs[prefix+name]
	if !ok {
		hint := ""
		if prefix == heads && a.defaultBranch != "" {
			hint = " (the default branch is " + a.defaultBranch + ")"
		}
		return target{}, notFound("there is no %s %q%s; push it, or correct spec.source.ref.%[1]s", kind, name, hint)
	}
	commit := cmp.Or(a.refs[prefix+name+peeled], want)
	return target{Revision: Revision{Name: name, Hash: commit.String()}, want: want, isTag: prefix == tags}, nil
}

func (a *advertisement) highest(versions string) (target, error) {
	constraint, err := semver.NewConstraint(versions)
	if err != nil {
		return target{}, notFound(`spec.source.ref.semver %q is not a range; write one such as ">=1.2.0 <2"`, versions)
	}
	var best *semver.Version
	for ref := range a.refs {
		// All three numbers are needed, or a tag such as 20260101 would win for good.
		name := strings.TrimPrefix(ref, tags)
		if _, err := semver.StrictNewVersion(strings.TrimPrefix(name, "v")); err != nil {
			continue
		}
		version, err := semver.NewVersion(name)
		if err != nil || !constraint.Check(version) {
			continue
		}
		// Names break a tie, so that every cluster picks the same tag.
		if best == nil || cmp.Or(version.Compare(best), strings.Compare(name, best.Original())) > 0 {
			best = version
		}
	}
	if best == nil {
		return target{}, notFound("no tag is in the range %q; push one such as v1.2.3, or correct spec.source.ref.semver", versions)
	}
	return a.named("tag", tags, best.Original())
}

// tips returns what every kept ref points at, once each.
func (a *advertisement) tips() []plumbing.Hash {
	tips := map[plumbing.Hash]bool{}
	for name, hash := range a.refs {
		if !strings.HasSuffix(name, peeled) {
			tips[hash] = true
		}
	}
	return slices.Collect(maps.Keys(tips))
}

func tooManyRefs() error {
	return failure(v1alpha1.ReasonRepositoryTooLarge,
		"there are more than %d branches and tags to choose from; follow one branch or tag", maxRefs)
}
