"""The trained model that reads each sentence beside its evidence."""
