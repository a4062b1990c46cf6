"""The stored records of a stage. They are plain data: nothing here needs the SDK, a model or a forge."""
