"""Networks. An encoder takes pixels from 0 to 255 and returns an embedding; a head, logits."""
