// Package access lets the API server decide who may read the metrics.
//
// controller-runtime has such a filter, but it links k8s.io/apiserver, CEL, gRPC
// and OpenTelemetry, whose pages would stay in the controller's memory.
package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	reviewTimeout = 10 * time.Second
	// How long a decision is cached, so that not every scrape costs two requests.
	allowedFor = time.Minute
	refusedFor = 10 * time.Second
	cacheSize  = 128
)

// NewFilter returns a filter that admits a bearer token whose user RBAC allows the request's path.
func NewFilter(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
	authentication, authenticationErr := authenticationclient.NewForConfigAndClient(config, httpClient)
	authorization, authorizationErr := authorizationclient.NewForConfigAndClient(config, httpClient)
	if err := errors.Join(authenticationErr, authorizationErr); err != nil {
		return nil, err
	}
	g := authorizer{
		tokens:        authentication.TokenReviews(),
		accessReviews: authorization.SubjectAccessReviews(),
		decisions:     cache.NewLRUExpireCache(cacheSize),
	}
	return func(log logr.Logger, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, err := g.authorize(r)
			if err != nil {
				log.Error(err, "Could not check who asks for metrics")
			}
			if status != http.StatusOK {
				http.Error(w, http.StatusText(status), status)
				return
			}
			next.ServeHTTP(w, r)
		}), nil
	}, nil
}

type authorizer struct {
	tokens        authenticationclient.TokenReviewInterface
	accessReviews authorizationclient.SubjectAccessReviewInterface
	decisions     *cache.LRUExpireCache
}

// authorize returns the HTTP status for a request: 200 if it is allowed.
func (g authorizer) authorize(r *http.Request) (int, error) {
	credentials := strings.Fields(r.Header.Get("Authorization"))
	if len(credentials) != 2 || !strings.EqualFold(credentials[0], "Bearer") {
		return http.StatusUnauthorized, nil
	}
	token, wanted := credentials[1], authorizationv1.NonResourceAttributes{Verb: strings.ToLower(r.Method), Path: r.URL.Path}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", token, wanted.Verb, wanted.Path))
	if status, ok := g.decisions.Get(key); ok {
		return status.(int), nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	status, err := g.review(ctx, token, wanted)
	switch {
	case err != nil:
		return http.StatusInternalServerError, err
	case status == http.StatusOK:
		g.decisions.Add(key, status, allowedFor)
	default:
		g.decisions.Add(key, status, refusedFor)
	}
	return status, nil
}

func (g authorizer) review(ctx context.Context, token string, wanted authorizationv1.NonResourceAttributes) (int, error) {
	tokenReview, err := g.tokens.Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil || !tokenReview.Status.Authenticated {
		return http.StatusUnauthorized, err
	}
	user := tokenReview.Status.User
	spec := authorizationv1.SubjectAccessReviewSpec{
		NonResourceAttributes: &wanted, User: user.Username, UID: user.UID,
		Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for name, values := range user.Extra {
		spec.Extra[name] = authorizationv1.ExtraValue(values)
	}
	accessReview, err := g.accessReviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil || !accessReview.Status.Allowed {
		return http.StatusForbidden, err
	}
	return http.StatusOK, nil
}
