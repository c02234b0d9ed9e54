"""The data sets that go by a name, such as `mirabest`."""
