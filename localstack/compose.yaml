# LocalStack under Docker. docs/localstack.md says how to deploy to it.
services:
  localstack:
    # The last release that needs no licence token.
    image: localstack/localstack:4.14.0
    ports:
      - "127.0.0.1:4566:4566"
    environment:
      SERVICES: s3,lambda,cloudformation,iam,sts,ssm,logs
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"
      # The workers are plain JavaScript, so they run on the host's own architecture.
      LAMBDA_IGNORE_ARCHITECTURE: "1"
    volumes:
      # LocalStack starts a container for each Lambda environment.
      - /var/run/docker.sock:/var/run/docker.sock
