# Vacuums the volume of the StatefulSet "postgres", while that is scaled down to no pods.
# The steps around it are in ../maintenance-window.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: pgpvac-offline
spec:
  # For a pod that was killed. The next one finishes the interrupted run, and goes on.
  backoffLimit: 2
  podFailurePolicy:
    rules:
      # An eviction is no verdict on the cluster, so a new pod goes on from there.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Another try would not help after 1 (refused), 2 (wrong usage) or 3 (skipped or damaged), and
      # would outlast the window after 4 (out of time). The Job's condition names the code.
      - action: FailJob
        onExitCodes:
          containerName: vacuum
          operator: In
          values: [1, 2, 3, 4]
  template:
    spec:
      restartPolicy: Never
      # On SIGTERM, the run stops cleanly and writes a checkpoint.
      terminationGracePeriodSeconds: 600
      automountServiceAccountToken: false
      securityContext:
        # The owner of the data directory, as in the StatefulSet. There is no fsGroup, because it
        # would make the directory writable for the group, and the server refuses that.
        runAsUser: 999
        runAsGroup: 999
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: vacuum
          # Your own image: the server's, with the .deb of pgpvac-offline installed.
          image: postgres-with-pgpvac:17
          command: [pgpvac-offline]
          args: [/var/lib/postgresql/data/pgdata, --time-limit, 20min, --order, benefit, --memory, 1GB]
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The same path as in the StatefulSet. At another, the directory would count as a copy.
            - name: data
              mountPath: /var/lib/postgresql/data
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: data-postgres-0
