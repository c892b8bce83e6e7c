# Prometheus rules for the metrics in health.md. List this file under `rule_files`.
# The times suit the default lease of 60 s, and a scrape at least once a minute.
groups:
  - name: snowflake
    rules:
      - alert: SnowflakeRefusing
        expr: increase(snowflake_refused_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Calls for an ID are failing. The application's log has the cause.

      # The reserve rises and falls with each renewal, and drops for the first minute of any outage.
      # Only once timestamps are stale does its slope tell how fast it is being spent.
      - alert: SnowflakeReserveRunningOut
        expr: predict_linear(snowflake_reserve[3m], 3600) <= 0 and snowflake_drift_seconds < 0
        for: 4m
        labels:
          severity: critical
        annotations:
          summary: The lease is not being renewed, and IDs will stop within an hour. Restore the store.

      # One fence makes timestamps lead for 90 s at most, which is not long enough for this.
      - alert: SnowflakeTimestampsOff
        expr: abs(snowflake_drift_seconds) > 5
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: IDs are unique, but their times are wrong. Check the store, and this machine's clock.

      # A replica that starts behind a fence counts the loss before its first scrape.
      - alert: SnowflakeStoreLostWrites
        expr: >
          increase(snowflake_losses_total[15m]) > 0
          or (snowflake_losses_total > 0 unless snowflake_losses_total offset 15m)
        labels:
          severity: warning
        annotations:
          summary: The store may have lost writes. Unless it failed over, check its durability.
