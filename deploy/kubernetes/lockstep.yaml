# kubectl create secret generic lockstep-key --from-file=cluster.key
# kubectl apply -f deploy/kubernetes
# kubectl port-forward job/lockstep-coordinator 7700   # The live page.
#
# Set the image and the run below. The workers' parallelism can be changed while it runs.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 50Gi
---
apiVersion: v1
kind: Service
metadata:
  name: lockstep
spec:
  selector:
    app: lockstep-coordinator
  ports:
    - {name: ventilator, port: 7701}
    - {name: sink, port: 7702}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-coordinator
spec:
  backoffLimit: 20
  template:
    metadata:
      labels:
        app: lockstep-coordinator
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: sink
          image: lockstep:local
          args: [sink, --key=/keys/cluster.key, --health=/tmp/sink, "--bind=0.0.0.0:7702", --out=/runs/run]
          livenessProbe:
            exec:
              command: [lockstep, health, /tmp/sink]
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: key, mountPath: /keys, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: runs, mountPath: /runs}
        - name: ventilator
          image: lockstep:local
          args: [ventilator, ecosystem, --set=creatures=1e6, --ticks=1000, --key=/keys/cluster.key,
                 --health=/tmp/ventilator, "--bind=0.0.0.0:7701", "--sink=127.0.0.1:7702", --watch=7700]
          livenessProbe:
            exec:
              command: [lockstep, health, /tmp/ventilator]
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: key, mountPath: /keys, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: key, secret: {secretName: lockstep-key, defaultMode: 288}} # Octal 440.
        - {name: tmp, emptyDir: {}}
        - {name: runs, persistentVolumeClaim: {claimName: lockstep-runs}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-workers
spec:
  parallelism: 4
  backoffLimit: 100
  template:
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: worker
          image: lockstep:local
          args: [worker, --key=/keys/cluster.key, --health=/tmp/worker, "--ventilator=lockstep:7701",
                 "--sink=lockstep:7702"]
          resources:
            limits: {cpu: "4", memory: 4Gi}
          livenessProbe:
            exec:
              command: [lockstep, health, /tmp/worker]
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: key, mountPath: /keys, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: key, secret: {secretName: lockstep-key, defaultMode: 288}}
        - {name: tmp, emptyDir: {}}
