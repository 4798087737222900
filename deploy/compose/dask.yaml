# The scheduler, workers and client share one key, and accept nobody without it.
distributed:
  comm:
    require-encryption: true
    tls:
      ca-file: /keys/cert.pem
      scheduler: &pair { cert: /keys/cert.pem, key: /keys/key.pem }
      worker: *pair
      client: *pair
  scheduler:
    http: { routes: [] }
  worker:
    http: { routes: [] }
    memory: { pause: false }
