// Turns the colliders, bodies and joints in an FBX file from Hitscan into components, as Unity imports it.
// Keep one copy in the project, in any folder named Editor.

using System.Collections.Generic;
using UnityEditor;
using UnityEngine;
#if UNITY_6000_0_OR_NEWER
using SurfaceMaterial = UnityEngine.PhysicsMaterial;
#else
using SurfaceMaterial = UnityEngine.PhysicMaterial;
#endif
using Properties = System.Collections.Generic.Dictionary<string, object>;

namespace Hitscan
{
    [System.Serializable]
    public class DriveValues
    {
        public float spring, damper, maximumForce, position, speed;
    }

    // A joint, already in Unity's terms. Its lists go along X, Y and Z, and then about them.
    [System.Serializable]
    public class JointValues
    {
        public string body, connectedBody;
        public float[] anchor, connectedAnchor, twistLimits, swingLimits;
        public int[] motions;
        public float linearLimit, limitSpring, limitDamper, breakForce, breakTorque;
        public DriveValues[] drives;
        public bool enableCollision;
    }

    public class HitscanColliders : AssetPostprocessor
    {
        readonly Dictionary<GameObject, Properties> marked = new Dictionary<GameObject, Properties>();
        readonly Dictionary<GameObject, Properties> moving = new Dictionary<GameObject, Properties>();
        readonly Dictionary<GameObject, Properties> joints = new Dictionary<GameObject, Properties>();
        readonly Dictionary<string, SurfaceMaterial> materials = new Dictionary<string, SurfaceMaterial>();

        public override uint GetVersion()
        {
            return 3;
        }

        // The hierarchy is not whole yet when this is called, so it only takes notes.
        void OnPostprocessGameObjectWithUserProperties(GameObject node, string[] names, object[] values)
        {
            var properties = new Properties();
            for (int index = 0; index < names.Length; index++)
                properties[names[index]] = values[index];
            if (properties.ContainsKey("hitscan_shape"))
                marked[node] = properties;
            if (properties.ContainsKey("hitscan_motion"))
                moving[node] = properties;
            if (properties.ContainsKey("hitscan_joint"))
                joints[node] = properties;
        }

        void OnPostprocessModel(GameObject root)
        {
            foreach (MeshFilter filter in root.GetComponentsInChildren<MeshFilter>(true))
            {
                GameObject node = filter.gameObject;
                Properties properties;
                if (!marked.TryGetValue(node, out properties))
                    continue;
                Collider collider = AddCollider(node, (string)properties["hitscan_shape"], filter.sharedMesh);
                collider.isTrigger = System.Convert.ToBoolean(properties["hitscan_trigger"]);
                collider.sharedMaterial = MaterialFor(properties);
                Object.DestroyImmediate(node.GetComponent<MeshRenderer>());
                Object.DestroyImmediate(filter);
            }
            // A file's only top node may have been merged into the model's root by now.
            foreach (KeyValuePair<GameObject, Properties> body in moving)
                AddRigidbody(body.Key != null ? body.Key : root, body.Value);
            AddJoints(root);
            joints.Clear();
            marked.Clear();
            moving.Clear();
            materials.Clear();
        }

        static void AddRigidbody(GameObject node, Properties properties)
        {
            var body = node.AddComponent<Rigidbody>();
            body.isKinematic = (string)properties["hitscan_motion"] == "kinematic";
            if (properties.ContainsKey("hitscan_mass"))
                body.mass = System.Convert.ToSingle(properties["hitscan_mass"]);
        }

        void AddJoints(GameObject root)
        {
            var nodes = new Dictionary<string, GameObject>();
            foreach (Transform each in root.GetComponentsInChildren<Transform>(true))
                nodes[each.name] = each.gameObject;
            // No name is the world, and an unknown one is the top node, which the root has replaced.
            System.Func<string, GameObject, Rigidbody> bodyNamed = (name, world) =>
                RigidbodyOf(name == "" ? world : nodes.ContainsKey(name) ? nodes[name] : root);
            foreach (KeyValuePair<GameObject, Properties> each in joints)
            {
                var values = JsonUtility.FromJson<JointValues>((string)each.Value["hitscan_joint"]);
                Rigidbody first = bodyNamed(values.body, each.Key);
                AddJoint(first, bodyNamed(values.connectedBody, each.Key), each.Key.transform, values);
            }
            // A joint that holds nothing keeps two bodies from colliding, and a prefab can store it.
            foreach (KeyValuePair<GameObject, Properties> each in moving)
            {
                if (!each.Value.ContainsKey("hitscan_ignores"))
                    continue;
                foreach (string name in ((string)each.Value["hitscan_ignores"]).Split(' '))
                    each.Key.AddComponent<ConfigurableJoint>().connectedBody = bodyNamed(name, root);
            }
        }

        // A joint needs a Rigidbody on each side, so a static side gets a kinematic one.
        static Rigidbody RigidbodyOf(GameObject node)
        {
            Rigidbody body = node.GetComponent<Rigidbody>();
            if (body == null)
            {
                body = node.AddComponent<Rigidbody>();
                body.isKinematic = true;
            }
            return body;
        }

        // The joint's X, Y and Z are the right, the back and the up of its node, `frame`.
        static void AddJoint(Rigidbody first, Rigidbody second, Transform frame, JointValues values)
        {
            System.Func<float[], Vector3> point = at =>
                frame.position + at[0] * frame.right - at[1] * frame.forward + at[2] * frame.up;
            var joint = first.gameObject.AddComponent<ConfigurableJoint>();
            joint.connectedBody = second;
            joint.axis = first.transform.InverseTransformDirection(frame.right);
            joint.secondaryAxis = first.transform.InverseTransformDirection(-frame.forward);
            joint.autoConfigureConnectedAnchor = false;
            joint.anchor = first.transform.InverseTransformPoint(point(values.anchor));
            joint.connectedAnchor = second.transform.InverseTransformPoint(point(values.connectedAnchor));
            joint.enableCollision = values.enableCollision;
            joint.breakForce = values.breakForce < 1e38f ? values.breakForce : Mathf.Infinity;
            joint.breakTorque = values.breakTorque < 1e38f ? values.breakTorque : Mathf.Infinity;
            SetLimits(joint, values);
            SetDrives(joint, values.drives);
        }

        static void SetLimits(ConfigurableJoint joint, JointValues values)
        {
            joint.xMotion = (ConfigurableJointMotion)values.motions[0];
            joint.yMotion = (ConfigurableJointMotion)values.motions[1];
            joint.zMotion = (ConfigurableJointMotion)values.motions[2];
            joint.angularXMotion = (ConfigurableJointMotion)values.motions[3];
            joint.angularYMotion = (ConfigurableJointMotion)values.motions[4];
            joint.angularZMotion = (ConfigurableJointMotion)values.motions[5];
            joint.linearLimit = new SoftJointLimit { limit = values.linearLimit };
            joint.linearLimitSpring = new SoftJointLimitSpring { spring = values.limitSpring, damper = values.limitDamper };
            joint.lowAngularXLimit = new SoftJointLimit { limit = values.twistLimits[0] };
            joint.highAngularXLimit = new SoftJointLimit { limit = values.twistLimits[1] };
            joint.angularYLimit = new SoftJointLimit { limit = values.swingLimits[0] };
            joint.angularZLimit = new SoftJointLimit { limit = values.swingLimits[1] };
        }

        static void SetDrives(ConfigurableJoint joint, DriveValues[] drives)
        {
            System.Func<DriveValues, JointDrive> drive = each =>
                new JointDrive { positionSpring = each.spring, positionDamper = each.damper, maximumForce = each.maximumForce };
            bool isYStronger = drives[4].spring + drives[4].damper > drives[5].spring + drives[5].damper;
            joint.xDrive = drive(drives[0]);
            joint.yDrive = drive(drives[1]);
            joint.zDrive = drive(drives[2]);
            joint.angularXDrive = drive(drives[3]);
            joint.angularYZDrive = drive(drives[isYStronger ? 4 : 5]);
            joint.targetPosition = new Vector3(drives[0].position, drives[1].position, drives[2].position);
            joint.targetVelocity = new Vector3(drives[0].speed, drives[1].speed, drives[2].speed);
            joint.targetRotation = Quaternion.AngleAxis(drives[5].position * Mathf.Rad2Deg, Vector3.forward)
                * Quaternion.AngleAxis(drives[4].position * Mathf.Rad2Deg, Vector3.up)
                * Quaternion.AngleAxis(drives[3].position * Mathf.Rad2Deg, Vector3.right);
            // Unlike the other targets, this one is the speed of the joint's own body.
            joint.targetAngularVelocity = -new Vector3(drives[3].speed, drives[4].speed, drives[5].speed);
        }

        // A primitive's mesh lies along its node's axes, so its bounds are its sizes, whatever
        // scale and axes the importer is set to.
        static Collider AddCollider(GameObject node, string shape, Mesh mesh)
        {
            Vector3 size = mesh.bounds.size;
            if (shape == "box")
            {
                var box = node.AddComponent<BoxCollider>();
                box.center = mesh.bounds.center;
                box.size = size;
                return box;
            }
            if (shape == "sphere")
            {
                var sphere = node.AddComponent<SphereCollider>();
                sphere.center = mesh.bounds.center;
                sphere.radius = size.x / 2;
                return sphere;
            }
            if (shape == "capsule")
            {
                int axis = size.y >= Mathf.Max(size.x, size.z) ? 1 : size.x > size.z ? 0 : 2;
                var capsule = node.AddComponent<CapsuleCollider>();
                capsule.center = mesh.bounds.center;
                capsule.direction = axis;
                capsule.height = size[axis];
                capsule.radius = size[(axis + 1) % 3] / 2;
                return capsule;
            }
            var triangles = node.AddComponent<MeshCollider>();
            triangles.convex = shape == "hull";
            triangles.sharedMesh = mesh;
            return triangles;
        }

        SurfaceMaterial MaterialFor(Properties properties)
        {
            string name = (string)properties["hitscan_material"];
            float friction = System.Convert.ToSingle(properties["hitscan_friction"]);
            float restitution = System.Convert.ToSingle(properties["hitscan_restitution"]);
            string key = System.FormattableString.Invariant($"Hitscan {name} {friction} {restitution}");
            SurfaceMaterial material;
            if (!materials.TryGetValue(key, out material))
            {
                material = materials[key] = new SurfaceMaterial(name);
                material.staticFriction = material.dynamicFriction = friction;
                material.bounciness = restitution;
                context.AddObjectToAsset(key, material);
            }
            return material;
        }
    }
}
