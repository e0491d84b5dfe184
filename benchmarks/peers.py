"""Other face verifiers, each called as its users call it. A peer turns a JPEG's bytes into a vector."""

import importlib.util
import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image


class SFaceShaped:
    """YuNet, OpenCV's alignment, and a network with SFace's layers and random weights: a timing stand-in."""

    _EYES_NOSE_MOUTH = np.float32([[38, 52], [74, 52], [56, 72], [42, 92], [70, 92]])

    def __init__(self, network, yunet, side):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(network), options)
        self._side = side
        self._yunet = cv2.FaceDetectorYN.create(str(yunet), "", (side, side), 0.6)

    def network(self, chip):
        [name] = [each.name for each in self._session.get_inputs()]
        return self._session.run(None, {name: cv2.dnn.blobFromImage(chip)})[0][0]

    def detect(self, image, side):
        """YuNet's rows for one pass over a copy whose long side is `side`, and that copy's zoom."""
        zoom = side / max(image.shape[:2])
        small = cv2.resize(image, None, fx=zoom, fy=zoom) if zoom != 1 else image
        self._yunet.setInputSize(small.shape[1::-1])
        faces = self._yunet.detect(small)[1]
        return np.empty((0, 15)) if faces is None else faces, zoom

    def embed(self, jpeg):
        # It gets the shortcuts that mien takes: large photos are decoded at half size, and searched small.
        large = max(Image.open(io.BytesIO(jpeg)).size) > 2400
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2 if large else cv2.IMREAD_COLOR)
        faces, zoom = self.detect(image, self._side)
        return self._vector(image, faces[faces[:, 2].argmax()], zoom) if len(faces) else None

    def embed_all(self, jpeg, side):
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        faces, zoom = self.detect(image, side)
        return np.array([self._vector(image, face, zoom) for face in faces])

    def _vector(self, image, face, zoom):
        matrix, _ = cv2.estimateAffinePartial2D(
            face[4:14].reshape(5, 2) / zoom, self._EYES_NOSE_MOUTH, method=cv2.LMEDS
        )
        return self.network(cv2.warpAffine(image, matrix, (112, 112)))


class Dlib:
    """What `face_recognition.face_encodings` runs: HOG on a doubled image, five landmarks, a ResNet.

    Version 0.1.3 of its models, the last with a wheel, has only the predictor of 68 landmarks, which is used instead.
    """

    def __init__(self):
        import dlib

        # The package's own module needs pkg_resources, which setuptools no longer has.
        models = Path(importlib.util.find_spec("face_recognition_models").origin).with_name("models")
        self._detector = dlib.get_frontal_face_detector()
        self._landmarks = dlib.shape_predictor(str(min(models.glob("shape_predictor_*"))))
        self._network = dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))

    def embed(self, jpeg):
        image = np.array(Image.open(io.BytesIO(jpeg)).convert("RGB"))
        boxes = self._detector(image, 1)
        if not boxes:
            return None
        middle = complex(image.shape[1], image.shape[0]) / 2
        box = min(boxes, key=lambda box: abs(complex(box.center().x, box.center().y) - middle))
        return np.array(self._network.compute_face_descriptor(image, self._landmarks(image, box), 1))

    @staticmethod
    def similarity(a, b):
        return -np.linalg.norm(a - b)


class Lbph:
    """OpenCV's cascade and its LBPH recogniser, from the contrib wheel."""

    def __init__(self):
        self._cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
        self._recogniser = cv2.face.LBPHFaceRecognizer_create()

    def embed(self, jpeg):
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        boxes = self._cascade.detectMultiScale(image, 1.15, 2, 0, (min(image.shape) // 4,) * 2)
        if not len(boxes):
            return None
        x, y, width, height = max(boxes, key=lambda box: box[2])
        self._recogniser.train([cv2.resize(image[y : y + height, x : x + width], (100, 100))], np.zeros(1, np.int32))
        return self._recogniser.getHistograms()[0].copy()

    @staticmethod
    def similarity(a, b):
        return -cv2.compareHist(a, b, cv2.HISTCMP_CHISQR_ALT)
