"""Give a robot from `pybullet_data` whiskers, and stop it when they touch a post."""

import numpy as np
import pybullet
import pybullet_data

from sensorimotor.physics import Whisker, WhiskerArray

client = pybullet.connect(pybullet.DIRECT)
pybullet.setAdditionalSearchPath(pybullet_data.getDataPath())
pybullet.setGravity(0, 0, -9.81)
pybullet.loadURDF("plane.urdf")
robot = pybullet.loadURDF("r2d2.urdf", (0, 0, 0.47))
post = pybullet.createCollisionShape(pybullet.GEOM_CYLINDER, radius=0.03, height=2)
pybullet.createMultiBody(0, post, basePosition=(0.4, 0.5, 1))

whisker = Whisker(length=0.3, base_radius=1.5e-3, tip_radius=4e-4, youngs_modulus=3e9)
places = [(0.2, 0, height) for height in (-0.1, 0.0, 0.1)]
array = WhiskerArray([whisker] * 3, client_id=client, body=robot, positions=places)
wheels = (2, 3, 6, 7)
pybullet.setJointMotorControlArray(
    robot, wheels, pybullet.VELOCITY_CONTROL, targetVelocities=[-8] * 4
)
for time in np.arange(0, 5, 1 / 240):
    pybullet.stepSimulation()
    reading = array.step(0.4 * np.sin(2 * np.pi * time), dt=1 / 240)
    if reading.contact.any():
        print(f"Touched at {time:.2f} s, at {array.contacts()[0].point.round(3)}")
        break
