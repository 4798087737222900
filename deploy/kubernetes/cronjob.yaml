# Runs the study every night. Needs Dask's operator, and your storage credentials as a Secret:
#
#     kubectl create secret generic gdm-storage --from-env-file=credentials.env
#     kubectl apply -f deploy/kubernetes
#     kubectl create job --from=cronjob/gdm gdm-now
apiVersion: batch/v1
kind: CronJob
metadata:
  name: gdm
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2 # A new attempt keeps what the last one finished.
      template:
        spec:
          serviceAccountName: gdm
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
          containers:
            - name: driver
              image: registry.example.org/gdm:0.1.0
              command: [gdm, run, /study/study.toml]
              envFrom:
                - secretRef:
                    name: gdm-storage
              resources:
                requests: { cpu: "1", memory: 4G }
                limits: { memory: 4G }
              securityContext:
                allowPrivilegeEscalation: false
              volumeMounts:
                - { name: study, mountPath: /study, readOnly: true }
          volumes:
            - name: study
              configMap:
                name: gdm-study
