# Both the seed and the shoots run this image. None is published.
image: ""
# The spec.type of the Networks to serve.
type: calico
maxConcurrentReconciles: 5
replicas: 2
