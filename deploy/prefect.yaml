# A nightly study in a Prefect work pool, for teams that already run Prefect workers. gdm must be
# installed where the worker runs, and GDM_STUDY is the study file's absolute path there.
#
#     prefect work-pool create gdm --type process
#     GDM_STUDY=/data/study.toml prefect deploy --prefect-file deploy/prefect.yaml --all
#     prefect worker start --pool gdm
name: gdm
pull: [] # The flow is part of the installed package.

deployments:
  - name: nightly
    entrypoint: gdm.flows.scheduled.scheduled_study
    parameters:
      study: "{{ $GDM_STUDY }}"
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: gdm
