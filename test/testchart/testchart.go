// Package testchart holds a small Helm chart for tests. By its values it passes for flannel, Cilium or an unknown CNI.
package testchart

// Files returns the chart, in charts/net.
func Files() map[string]string {
	return map[string]string{
		"charts/net/Chart.yaml":  "{apiVersion: v2, name: net, version: 1.0.0, kubeVersion: '>=1.30.0'}\n",
		"charts/net/values.yaml": "{agent: net-agent, container: agent, config: net-config, image: 'example.com/net:v1.18.1', cpu: 100m, settings: {mode: tunnel}}\n",
		"charts/net/templates/config.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.config }}
  annotations:
data: {{ toJson .Values.settings }}
`,
		"charts/net/templates/agent.yaml": `apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Values.agent }}
  labels: {chart: net-{{ .Chart.Version }}}
spec:
  selector: {matchLabels: {k8s-app: net}}
  template:
    metadata: {labels: {k8s-app: net}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: {{ .Values.container }}
          image: {{ .Values.image }}
          resources: {requests: {cpu: {{ .Values.cpu }}}}
          {{- if ne .Values.container "cilium-agent" }}
          envFrom: [{configMapRef: {name: {{ .Values.config }}}}]
          {{- end }}
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]
`,
	}
}

// Config returns the file of a cluster two directories deep. The fields go into spec.custom, and then into spec.
func Config(custom, spec string) string {
	return "apiVersion: calico-gitops.io/v1alpha1\nkind: NetworkConfig\nspec:\n  provider: custom\n  cluster: {kubernetesVersion: '1.34'}\n" +
		"  custom: {chart: ../../charts/net, " + custom + "}\n  " + spec + "\n"
}
