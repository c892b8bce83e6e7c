# A service that leases its nodes from Kubernetes. Put in your own names and image, then:
#   kubectl apply --namespace orders --filename kubernetes.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: orders-snowflake-id
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: orders-snowflake-id
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: orders-snowflake-id
subjects:
  - kind: ServiceAccount
    name: orders
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 3
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      serviceAccountName: orders
      automountServiceAccountToken: true
      # Requests drain first. Releasing the node then takes up to 4 seconds.
      terminationGracePeriodSeconds: 30
      containers:
        - name: orders
          image: registry.example/orders:1.0.0
          env:
            - name: SNOWFLAKE_STORE_URL
              value: 'kubernetes:'
          ports:
            - name: http
              containerPort: 3000
          # The port opens once a node is leased. After a crash, a fixed node waits up to 60 seconds.
          startupProbe:
            tcpSocket:
              port: http
            periodSeconds: 2
            failureThreshold: 45
          # A route with SnowflakeHealthIndicator: see health.md.
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 5
          # Not /health: a restart while the store is down would throw away the reserved IDs.
          livenessProbe:
            tcpSocket:
              port: http
            periodSeconds: 10
