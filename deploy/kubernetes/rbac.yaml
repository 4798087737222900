# What a driver in a pod may do: create its own DaskCluster and key, and watch the pods start.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gdm
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gdm
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskclusters]
    verbs: [create, delete, get, patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gdm
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gdm
subjects:
  - kind: ServiceAccount
    name: gdm
