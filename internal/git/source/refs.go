package source

import (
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
}

func list(ctx context.Context, r *remote, ref v1alpha1.Ref) (*listing, error) {
	e, err := r.open(ctx, uploadPack)
	if err != nil {
		return nil, err
	}
	l := &listing{exchange: e, in: newPackets(e)}
	if l.advertisement, err = readAdvertisement(l.in, prefixesFor(ref)); err == nil {
		l.target, err = l.choose(ref)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return l, nil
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
	return target{Revision: Revision{Name: cmp.Or(a.defaultBranch(), "HEAD"), Hash: hash.String()}, want: hash}, nil
}

func (a *advertisement) defaultBranch() string {
	for _, capability := range a.capabilities {
		if name, ok := strings.CutPrefix(capability, "symref=HEAD:"+heads); ok {
			return name
		}
	}
	return ""
}

func (a *advertisement) named(kind, prefix, name string) (target, error) {
	want, ok := a.refs[prefix+name]
	if !ok {
		hint := ""
		if branch := a.defaultBranch(); prefix == heads && branch != "" {
			hint = " (the default branch is " + branch + ")"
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
