from tests.engines.clusters import client, cluster_client, connect, spark  # noqa: F401
