"""The descent. A step reads from the device once: the map's box, the last Z and a few points."""

import numpy as np
import torch

from tsne_cli.arrays import Array, sample_rows
from tsne_cli.engine.affinities.symmetric import Affinities
from tsne_cli.engine.device.checks import CHECKED_ROWS, ROUNDING, check_close, relative_error
from tsne_cli.engine.device.forces import DeviceForces, push
from tsne_cli.engine.forces.exact import exact_kl
from tsne_cli.engine.forces.fast import WATCHED_ROWS, padded
from tsne_cli.engine.forces.fft import FftRepulsion, Mesh
from tsne_cli.engine.forces.gradient import Forces
from tsne_cli.engine.optimize.convergence import SAMPLED_POINTS, check_settled, diverged
from tsne_cli.engine.optimize.moves import Mover
from tsne_cli.engine.optimize.schedule import Step, schedule
from tsne_cli.engine.optimize.start import Start
from tsne_cli.engine.optimize.step import forces_on, opening
from tsne_cli.engine.optimize.stress import GroupForces, Stress
from tsne_cli.engine.plan import Plan
from tsne_cli.engine.tensors import Device
from tsne_cli.threads import Pool

# The host's Z is itself an estimate.
Z_ERROR = 0.05


class DeviceStepper:
    def __init__(self, p: Affinities, start: Start, plan: Plan, pool: Pool, device: Device):
        self._p, self._plan, self._pool, self._device = p, plan, pool, device
        self._stress = start.landmarks and Stress(start.landmarks, p.order, plan.global_weight)
        sampled = sample_rows(plan.rows, SAMPLED_POINTS)
        self._shaping = len(sampled)
        with device.working():
            self._axes = device.put(start.points.take(p.order, axis=0)).T.contiguous()
            self._noise, self._z = device.put(start.noise).T, self._axes.new_ones(())
            self._forces = DeviceForces(p.weights, plan, device)
            self._mover = Mover(self._axes.T, plan)
            if self._stress:
                sampled = np.hstack([sampled, self._stress.sampled])
                self._groups = device.put(self._stress.groups)
                self._global_pull = torch.zeros_like(self._axes).T
            self._sampled = device.put(sampled)
            self._check(coarse=True)

    def take(self, step: Step) -> None:
        axes, device = self._axes, self._device
        with device.working():
            if 1 < step.exaggeration < self._plan.early_exaggeration:
                axes += self._noise
            news = [*axes.aminmax(dim=1), self._z.expand(len(axes)), axes[:, self._sampled]]
            read = device.read(torch.column_stack(news)).T
            box, z, sample = read[:2], read[2, 0], read[3:]
            if not (z > 0 and np.isfinite(box).all()):
                raise diverged(self._plan)
            forces = self._forces.on(axes, box, step.precise, step.coarse)
            if self._stress:
                if step.renews_stress:
                    wanted = self._stress.pulls(sample[self._shaping :], step.exaggeration)
                    on_groups = GroupForces(*map(device.put, wanted))
                    on_groups.share_out(axes.T, self._groups, self._global_pull)
                forces.attraction[:] += self._global_pull
            self._z = forces.z
            self._mover.move(forces, step)
            # After the move, or the box would need a second read.
            if step.exaggeration > 1 and (opened := opening(sample[: self._shaping])):
                centre, stretch = map(device.put, opened)
                axes[:] = ((axes.T - centre).T[:, None] * stretch[..., None]).sum(0)

    def state(self) -> tuple[Array, Array]:
        return self._device.read(self._axes.T), self._device.read(self._mover.moves)

    def finish(self) -> list[str]:
        warnings = check_settled(*self.state(), self._plan)
        with self._device.working():
            self._check(coarse=False)
        return warnings

    def running_kl(self) -> float:
        points, p = self._device.read(self._axes.T), self._p.unthinned
        if isinstance(p, np.ndarray):
            return exact_kl(p, points, self._plan.dof, self._pool)
        return p.kl(points, float(self._z), self._pool, WATCHED_ROWS)

    def _check(self, coarse: bool) -> None:
        device, plan, points = self._device, self._plan, self._device.read(self._axes.T)
        if not np.isfinite(box := np.array([points.min(axis=0), points.max(axis=0)])).all():
            raise diverged(plan)
        forces = self._forces.on(self._axes, box, True, coarse)
        attraction, repulsion, stiffness = map(device.read, forces[:3])
        found = Forces(attraction, repulsion, stiffness, float(forces.z))
        host = forces_on(points, self._p, plan, self._pool)[1].now(True, coarse)
        check_close(device, "pulls", attraction, host.attraction[:, : plan.dims], ROUNDING)
        check_close(device, "stiffnesses", stiffness, host.stiffness, ROUNDING)
        self._check_pushes(points, repulsion, self._forces.mesh(box, True))
        check_close(device, "sums for Z", np.array(found.z), np.array(host.z), Z_ERROR)
        # The second move is the first with a gain and a momentum. The push is turned round, since
        # forces that balance would leave only rounding to compare.
        here, there = Mover(points, plan), Mover(self._axes.T.clone(), plan)
        for step in 2 * [next(schedule(plan))]:
            here.move(found._replace(repulsion=-repulsion), step)
            there.move(forces._replace(repulsion=-forces.repulsion), step)
        check_close(device, "moves", device.read(there.moves), here.moves, ROUNDING)

    def _check_pushes(self, points: Array, found: Array, mesh: Mesh | None) -> None:
        """A grid may be as far from the exact sums as it is on the host."""
        dof, some = self._plan.dof, sample_rows(len(points), CHECKED_ROWS)
        axes, tolerance = points.T.astype(np.float64, order="C"), ROUNDING
        true = np.hstack(self._pool.map(lambda row: push(axes, row, dof)[0], some[:, None])).T
        if mesh:
            FftRepulsion(dof, self._pool)(wide := padded(points), mesh, grid := np.empty_like(wide))
            tolerance += relative_error(grid[some, : len(axes)], true)
        check_close(self._device, "pushes", found[some], true, tolerance)
