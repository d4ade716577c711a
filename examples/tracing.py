"""Tracing rays through chosen pixels of a Mitsuba 3 scene."""

import drjit as dr
import mitsuba as mi
import numpy as np

mi.set_variant("llvm_ad_rgb")

MOST_RAYS = 2**20


class Tracer:
    """A path tracer for one scene. Every call draws new random numbers."""

    def __init__(self, description, seed=0):
        self.scene = mi.load_dict(description)
        self.sensor = self.scene.sensors()[0]
        self.shape = tuple(self.sensor.film().size())[::-1]
        self.random = np.random.default_rng(seed)

    def _means(self, shade, chosen, samples, pattern):
        """The mean of `shade`, a list of channels, over each chosen pixel, in row-major order."""
        pixels, means = np.argwhere(chosen).astype(np.float32), []
        for part in np.array_split(pixels, -(-len(pixels) * samples // MOST_RAYS)):
            sampler = mi.load_dict(pattern)
            sampler.set_samples_per_wavefront(pattern.get("sample_count", 1))
            sampler.seed(int(self.random.integers(2**31)), len(part) * samples)
            rows, columns = (mi.Float(axis.repeat(samples)) for axis in part.T)
            spots = (mi.Point2f(columns, rows) + sampler.next_2d()) / mi.ScalarPoint2f(self.shape[::-1])
            channels = shade(self.sensor.sample_ray(0, 0.5, spots, sampler.next_2d())[0], sampler)
            dr.eval(channels)
            means.append(np.stack([c.numpy().reshape(-1, samples).mean(axis=1) for c in channels], axis=1))
        return np.concatenate(means)

    def radiance(self, chosen, samples):
        """``(pixels, 3)``: the mean of `samples` paths through each pixel that is True in `chosen`."""

        def path(rays, sampler):
            return list(self.scene.integrator().sample(self.scene, sampler, rays)[0])

        return self._means(path, chosen, samples, {"type": "independent"})

    def guides(self, samples=64):
        """The albedo and the normal of what every pixel sees first, which costs no bounces."""

        def first_hit(rays, sampler):
            hit = self.scene.ray_intersect(rays)
            surface = hit.bsdf().eval_features(hit, hit.is_valid())
            albedo = surface.diffuse_albedo + surface.specular_reflectance + surface.specular_transmittance
            return [*albedo, *dr.select(hit.is_valid(), hit.sh_frame.n, 0)]

        even = {"type": "ldsampler", "sample_count": samples}
        layers = self._means(first_hit, np.ones(self.shape, bool), samples, even).reshape(*self.shape, 6)
        return [layers[..., :3], layers[..., 3:]]
