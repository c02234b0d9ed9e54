# TF Serving, with the model that ships. tf_serving_client.py sends it FITS files.
#   docker build -f docker/tf-serving.Dockerfile -t rgkeras-tf-serving .
#   docker run -p 127.0.0.1:8501:8501 rgkeras-tf-serving
FROM tensorflow/serving
COPY saved_models/mirabest /models/mirabest
ENV MODEL_NAME=mirabest
