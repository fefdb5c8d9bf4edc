"""All of QuCo but the model, put together as the settings describe."""
