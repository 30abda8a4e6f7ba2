//go:build linux

package lab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// container resolves a container of the pod against the API server. It returns nil for an image that is not Calico's.
func (p *pod) container(spec corev1.Container) (*container, error) {
	image, err := pull(spec.Image)
	if image == nil {
		return nil, err
	}
	env, envErr := p.environment(spec, image)
	mounts, mountsErr := p.mounts(spec)
	if err := errors.Join(envErr, mountsErr); err != nil {
		return nil, err
	}
	c := &container{Network: p.network(), Hostname: p.Name, Image: image.dir, Mounts: mounts, Env: env, Command: image.command, User: image.user}
	if len(spec.Command) > 0 {
		c.Command = spec.Command
	}
	c.Command = slices.Concat(c.Command, spec.Args)
	if p.Spec.HostNetwork {
		c.Hostname = p.node.Name
	}
	if user := cmp.Or(cmp.Or(spec.SecurityContext, &corev1.SecurityContext{}).RunAsUser, p.Spec.SecurityContext.RunAsUser); user != nil {
		c.User = int(*user)
	}
	return c, nil
}

func (p *pod) environment(spec corev1.Container, image *image) ([]string, error) {
	server, err := url.Parse(p.lab.Config.Host)
	if err != nil {
		return nil, err
	}
	// There is no kube-proxy, so pods get the API server's own address.
	values := map[string]string{"PATH": imagePath, "KUBERNETES_SERVICE_HOST": server.Hostname(), "KUBERNETES_SERVICE_PORT": server.Port()}
	for _, from := range spec.EnvFrom {
		if from.ConfigMapRef == nil {
			return nil, errors.New("the lab reads envFrom only from ConfigMaps")
		}
		data, err := p.configMap(from.ConfigMapRef.Name)
		if err != nil && (!apierrors.IsNotFound(err) || !isTrue(from.ConfigMapRef.Optional)) {
			return nil, err
		}
		maps.Copy(values, data)
	}
	for _, variable := range spec.Env {
		if values[variable.Name], err = p.value(variable); err != nil {
			return nil, fmt.Errorf("%s: %w", variable.Name, err)
		}
	}
	// The one setting that the lab makes whatever the objects say.
	values["FELIX_USAGEREPORTINGENABLED"] = "false"
	env := slices.Clone(image.env)
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	return env, nil
}

func isTrue(b *bool) bool { return b != nil && *b }

func (p *pod) value(variable corev1.EnvVar) (string, error) {
	switch from := variable.ValueFrom; {
	case from == nil:
		return variable.Value, nil
	case from.FieldRef != nil:
		return lookUp(map[string]string{
			"metadata.name": p.Name, "metadata.namespace": p.Namespace, "spec.nodeName": p.node.Name,
			"spec.serviceAccountName": p.Spec.ServiceAccountName, "status.hostIP": p.node.IP, "status.podIP": p.ips[0],
		}, from.FieldRef.FieldPath)
	case from.ConfigMapKeyRef != nil:
		data, err := p.configMap(from.ConfigMapKeyRef.Name)
		if err != nil {
			return "", err
		}
		return lookUp(data, from.ConfigMapKeyRef.Key)
	}
	return "", errors.New("the lab reads values only from fields and ConfigMaps")
}

func lookUp(data map[string]string, key string) (string, error) {
	value, ok := data[key]
	if !ok {
		return "", fmt.Errorf("no key %s", key)
	}
	return value, nil
}

func (p *pod) configMap(name string) (map[string]string, error) {
	object, err := p.lab.core.ConfigMaps(p.Namespace).Get(p.ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return object.Data, nil
}

func (p *pod) mounts(spec corev1.Container) ([]mount, error) {
	var mounts []mount
	for _, m := range spec.VolumeMounts {
		i := slices.IndexFunc(p.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == m.Name })
		source, err := p.volume(p.Spec.Volumes[i])
		if err != nil {
			return nil, fmt.Errorf("volume %s: %w", m.Name, err)
		}
		mounts = append(mounts, mount{Source: filepath.Join(source, m.SubPath), Target: m.MountPath, ReadOnly: m.ReadOnly})
	}
	if automount := p.Spec.AutomountServiceAccountToken; automount == nil || *automount {
		token, err := p.lab.ServiceAccountToken(p.ctx, p.Namespace, cmp.Or(p.Spec.ServiceAccountName, "default"))
		if err != nil {
			return nil, err
		}
		source, err := p.project(spec.Name+"-token", map[string][]byte{"token": []byte(token), "ca.crt": p.lab.Config.CAData, "namespace": []byte(p.Namespace)})
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, mount{Source: source, Target: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true})
	}
	// An outer mount must not cover an inner one.
	slices.SortFunc(mounts, func(a, b mount) int { return strings.Compare(a.Target, b.Target) })
	return mounts, nil
}

func (p *pod) volume(volume corev1.Volume) (string, error) {
	switch {
	case volume.HostPath != nil:
		path := p.node.path(volume.HostPath.Path)
		return path, ensure(path, *volume.HostPath.Type != corev1.HostPathFileOrCreate)
	case volume.Secret != nil:
		secret, err := p.lab.core.Secrets(p.Namespace).Get(p.ctx, volume.Secret.SecretName, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return p.project(volume.Name, secret.Data)
	}
	return "", errors.New("the lab mounts only host paths and Secrets")
}

func (p *pod) project(name string, files map[string][]byte) (string, error) {
	dir := p.node.path(filepath.Join("pods", string(p.UID), name))
	for file, data := range files {
		if err := writeFile(filepath.Join(dir, file), data); err != nil {
			return "", err
		}
	}
	return dir, nil
}
