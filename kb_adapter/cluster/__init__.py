"""An index of OpenSearch or Elasticsearch as a knowledge base."""
