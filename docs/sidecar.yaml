# A service in any language, with `serve` beside it. It needs Kubernetes 1.29 or later.
# Put in your own names and images. The secret "snowflake" holds the SNOWFLAKE_* settings of your
# Nest services, so that all of them lease from one store.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 3
  selector:
    matchLabels:
      app: billing
  template:
    metadata:
      labels:
        app: billing
    spec:
      initContainers:
        - name: ids
          # This makes it a sidecar, which starts before your service and stops after it.
          restartPolicy: Always
          # Node, and `npm install nestjs-snowflake-id pg` in its working directory.
          image: registry.example/ids:1.0.0
          # Not npx, so that SIGTERM reaches serve, which then releases its node.
          command: [node_modules/.bin/nestjs-snowflake-id, serve, --port, '6464']
          env:
            - name: NODE_ENV
              value: production
          envFrom:
            - secretRef:
                name: snowflake
          # The kubelet cannot reach the pod's loopback, so the probes run inside the container.
          startupProbe:
            exec: &health
              command:
                - node
                - --eval
                - "fetch('http://127.0.0.1:6464/health').then((r) => process.exit(r.ok ? 0 : 1))"
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 45
          # There is no liveness probe: a restart while the store is down would throw away the reserved IDs.
          readinessProbe:
            exec: *health
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests:
              memory: 100Mi
            limits:
              memory: 384Mi
      containers:
        - name: billing
          image: registry.example/billing:1.0.0
